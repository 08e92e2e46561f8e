"""The rows that say what some runs changed, found changed, and warned of. findings.py asks for them."""

from typing import TypedDict


class ChangeRow(TypedDict):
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


class DriftRow(TypedDict):
    run_id: str
    line_no: int
    address: str
    resource_type: str
    action: str
    changed_attributes: list[str] | None


class WarningRow(TypedDict):
    run_id: str
    line_no: int
    summary: str
    detail: str | None
    address: str | None
    config_file: str | None
    config_line: int | None
    signature: str
    occurrences: int


class InFlightRow(TypedDict):
    run_id: str
    address: str
    action: str | None
