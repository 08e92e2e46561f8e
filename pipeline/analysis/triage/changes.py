"""Gathers what some runs changed, found changed, and warned of."""

from typing import TypedDict

from pipeline.analysis.queries import ask
from pipeline.analysis.triage.scope import Scope


class Change(TypedDict):
    run_id: str
    line_no: int
    address: str
    module: str | None
    resource_type: str
    action: str
    reason: str | None
    changed_attributes: list[str] | None
    forced_by: list[str] | None
    moved_from: str | None
    is_import: bool
    is_deposed: bool
    result: str | None


class Drift(TypedDict):
    run_id: str
    line_no: int
    address: str
    resource_type: str
    action: str
    changed_attributes: list[str] | None


class ShownWarning(TypedDict):
    run_id: str
    line_no: int
    summary: str
    detail: str | None
    address: str | None
    config_file: str | None
    config_line: int | None
    signature: str
    occurrences: int


def changes_and_warnings(scope: Scope) -> dict[str, object]:
    return {
        "changes": ask(scope.db, "changes", Change, runs=scope.run_ids),
        "drifts": ask(scope.db, "drifts", Drift, runs=scope.run_ids),
        "warnings": ask(scope.db, "warnings", ShownWarning, runs=scope.run_ids),
    }
