"""Gathers the errors of some runs: what each says, field by field, whose it is, and whether it is known."""

import re
from typing import TypedDict

from pipeline.analysis.queries import ask
from pipeline.analysis.triage import calls
from pipeline.analysis.triage.history import histories, is_known, versioned
from pipeline.analysis.triage.links import Homes
from pipeline.analysis.triage.next_steps import next_step
from pipeline.analysis.triage.scope import Scope
from pipeline.grammar import error_fields
from pipeline.grammar.causes import Cause, read_cause, without_boilerplate
from pipeline.store.querying import Record

_CORE = ("terraform", "opentofu")
_OF_THE_BACKEND = re.compile(
    r"(?i)(?:error|failed to) (?:get existing workspaces|(?:load|sav|persist|refresh|inspect|upload)\w* states?\b)"
    r"|error configuring (?:the |\w+ )?backend"
)


class ErrorRow(TypedDict):
    run_id: str
    line_no: int
    address: str | None
    summary: str
    detail: str | None
    error_id: str | None
    signature: str | None
    resource_type: str | None
    program: str | None
    program_version: str | None
    is_provider_bug: bool | None
    config_file: str | None
    config_line: int | None
    config_block: str | None
    diagnostic_line: int | None
    category: str | None
    api_code: str | None
    is_generic: bool
    test_name: str | None
    test_step: str | None
    host: str | None
    action: str | None
    worked_ms: float | None


def errors(scope: Scope, homes: Homes, only: str | None) -> list[Record]:
    rows = ask(scope.db, "errors", ErrorRow, runs=scope.run_ids)
    rows = [row for row in rows if only and row["error_id"] == only] or rows
    found: list[Record] = [{**row, **_fields(row, scope.runs[row["run_id"]]["tool"])} for row in rows]
    known = histories(scope, "error", {versioned(error) for error in found if error["signature"]})
    behind = calls.behind_errors(scope, found) if found else {}
    for error in found:
        is_a_bug = error["is_provider_bug"] or error["category"] == "core_bug"
        error["call"] = behind.get(error["error_id"])
        error["tracker"] = homes.tracker(error["program"], error["run_id"]) if is_a_bug else None
        error["known"] = history = known.get(versioned(error))
        error["is_known"] = bool(history and history["known_by"]) if error["is_generic"] else is_known(history)
    return found


def _fields(error: ErrorRow, tool: str | None) -> Record:
    summary, detail = error["summary"], error["detail"]
    cause, text = read_cause(summary, detail), " ".join(f"{summary} {detail or ''}".split())
    changed = error_fields.read_changed_attribute(text[:3000]) if error["is_provider_bug"] else None
    lock, installed = error_fields.read_lock(text), error_fields.read_installed_provider(text)
    title = " ".join(without_boilerplate(summary))
    reason = title if cause.reason in title else f"{title}: {cause.reason}"
    command = "tofu" if tool == "opentofu" else "terraform"
    return {
        "reason": cause.reason if cause.category == "provisioner" else reason,
        "owner": _owner(error, cause),
        "api": cause.api._asdict() if any(cause.api) else None,
        "attribute": changed and changed._asdict(),
        "lock": lock and lock._asdict(),
        "cycle": error_fields.read_cycle(error["summary"]),
        "not_installed": installed and installed._asdict(),
        "next_step": None if error["host"] else next_step(text, cause, lock, command),
    }


def _owner(error: ErrorRow, cause: Cause) -> str | None:
    """Who has to act. A timeout, or an error with no category, does not show that."""
    category = error["category"]
    if category in ("provider_bug", "core_bug"):
        return "core" if category == "core_bug" or error["program"] in _CORE else "provider"
    if category in ("configuration", "provisioner"):
        return "configuration"
    if category == "state_lock" or (
        _OF_THE_BACKEND.match(error["summary"]) and not error["resource_type"] and category
    ):
        return "backend"
    return "api" if cause.api_code and category != "install" else None
