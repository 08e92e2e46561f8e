"""What the store knows of some signatures, leaving out the report that is being triaged."""

from collections.abc import Collection
from typing import Literal, NamedTuple, TypedDict

from pipeline.analysis.triage.scope import Scope
from pipeline.store.sql_files import ask


class VersionedSignature(NamedTuple):
    signature: str
    program: str | None
    version: str | None  # Of the program that failed. It decides `has_fix`.


class SignatureHistory(TypedDict):
    reports: int
    first_version: str | None
    last_version: str | None
    urls: list[str]
    example_id: str | None
    issue: str | None
    fixed_in: str | None
    has_fix: bool | None
    known_by: str | None
    issue_state: str | None


class HistoryRow(TypedDict):
    signature: str
    program: str | None
    version: str | None
    history: SignatureHistory


def histories(
    scope: Scope, view: Literal["crash_reports", "error_reports"], wanted: Collection[VersionedSignature]
) -> dict[VersionedSignature, SignatureHistory]:
    """Empty if there is no store."""
    if scope.store is None or not wanted:
        return {}
    signatures, programs, versions = map(list, zip(*wanted, strict=True))
    rows = ask(
        scope.store,
        "triage/history",
        HistoryRow,
        reports=view,
        signatures=signatures,
        programs=programs,
        versions=versions,
        own=scope.own_reports,
    )
    return {VersionedSignature(row["signature"], row["program"], row["version"]): row["history"] for row in rows}


def is_known(history: SignatureHistory | None) -> bool:
    return history is not None and bool(history["reports"] or history["known_by"])
