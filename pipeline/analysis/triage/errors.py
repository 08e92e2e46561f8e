"""Gathers the errors of some runs: what each says, field by field, where it comes from, and whether it is known."""

import re
from typing import TypedDict, cast

from pipeline.analysis.triage import calls
from pipeline.analysis.triage.calls import RelatedCall
from pipeline.analysis.triage.history import SignatureHistory, VersionedSignature, histories, is_known
from pipeline.analysis.triage.links import Repositories
from pipeline.analysis.triage.next_steps import next_step
from pipeline.analysis.triage.scope import Scope
from pipeline.grammar import error_fields
from pipeline.grammar.causes import Cause, read_cause, without_boilerplate
from pipeline.store.sql_files import ask

_CORE = ("terraform", "opentofu")
_SEARCHED_CHARS = 3000  # For the attribute that changed. Its values may run to megabytes.
# "Failed to get existing workspaces: ...", "Error loading state: ...", "error configuring S3 Backend: ..."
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


# The next four are grammar/'s named tuples as dicts, so that JSON has their fields' names.
class ApiFields(TypedDict):
    call: str | None
    status: int | None
    code: str | None
    denied_action: str | None


class AttributeFields(TypedDict):
    attribute: str
    was: str
    now: str


class LockFields(TypedDict):
    id: str
    who: str | None
    created: str | None
    operation: str | None


class ProviderFields(TypedDict):
    name: str
    version: str | None


class ErrorTextFields(TypedDict):
    """What is read out of an error's own words."""

    reason: str  # The error in one line.
    owner: str | None
    api: ApiFields | None
    attribute: AttributeFields | None
    lock: LockFields | None
    cycle: list[str] | None
    not_installed: ProviderFields | None
    next_step: str | None


class ErrorFinding(ErrorRow, ErrorTextFields):
    call: RelatedCall | None
    tracker: str | None
    known: SignatureHistory | None
    is_known: bool


def errors_of(scope: Scope, repositories: Repositories, only: str | None) -> list[ErrorFinding]:
    """If `only` is the id of one of the errors, that error alone."""
    rows = ask(scope.db, "triage/errors", ErrorRow, runs=scope.run_ids)
    rows = [row for row in rows if only and row["error_id"] == only] or rows
    signatures = {
        row["error_id"]: VersionedSignature(row["signature"], row["program"], row["program_version"])
        for row in rows
        if row["error_id"] and row["signature"]
    }
    known = histories(scope, "error_reports", set(signatures.values()))
    causing_calls = calls.behind_errors(scope, list(signatures))

    errors: list[ErrorFinding] = []
    for row in rows:
        error_id = row["error_id"] or ""
        history = known.get(signatures[error_id]) if error_id in signatures else None
        is_a_bug = row["is_provider_bug"] or row["category"] == "core_bug"
        errors.append(
            {
                **row,
                **_read_fields(row, scope.runs[row["run_id"]]["tool"]),
                "call": causing_calls.get(error_id),
                "tracker": repositories.tracker(row["program"], row["run_id"]) if is_a_bug else None,
                "known": history,
                # Other reports of a bare `transport is closing` may have any cause, so only a mark makes that known.
                "is_known": bool(history and history["known_by"]) if row["is_generic"] else is_known(history),
            }
        )
    return errors


def _read_fields(error: ErrorRow, tool: str | None) -> ErrorTextFields:
    summary, detail = error["summary"], error["detail"]
    cause, text = read_cause(summary, detail), " ".join(f"{summary} {detail or ''}".split())
    changed = error_fields.read_changed_attribute(text[:_SEARCHED_CHARS]) if error["is_provider_bug"] else None
    lock, provider = error_fields.read_lock(text), error_fields.read_installed_provider(text)
    title = " ".join(without_boilerplate(summary))
    reason = title if cause.reason in title else f"{title.rstrip(':')}: {cause.reason}"
    command = "tofu" if tool == "opentofu" or (tool is None and "tofu" in text) else "terraform"
    return {
        "reason": cause.reason if cause.category == "provisioner" else reason,
        "owner": _owner(error, cause, text),
        "api": cast(ApiFields, cause.api._asdict()) if any(cause.api) else None,
        "attribute": cast(AttributeFields, changed._asdict()) if changed else None,
        "lock": cast(LockFields, lock._asdict()) if lock else None,
        "cycle": error_fields.read_cycle(summary),
        "not_installed": cast(ProviderFields, provider._asdict()) if provider else None,
        # Under Pulumi, Crossplane or `go test`, nobody runs the commands that a next step names.
        "next_step": None if error["host"] else next_step(text, cause, lock, command),
    }


def _owner(error: ErrorRow, cause: Cause, text: str) -> str | None:
    """Where the fault lies. None if the text does not show that, as for a timeout or an error with no category."""
    category = error["category"]
    if category in ("provider_bug", "core_bug"):
        return "core" if category == "core_bug" or error["program"] in _CORE else "provider"
    if error["summary"].startswith("Cycle: ") and "(destroy" in error["summary"]:
        return None  # Core adds the edges between destroys, partly from the state.
    # A provisioner's command is the configuration's, but a host that it cannot reach is not.
    if category == "configuration" or (category == "provisioner" and "running command" in text):
        return "configuration"
    if category == "state_lock" or (
        _OF_THE_BACKEND.match(error["summary"]) and not error["resource_type"] and category
    ):
        return "backend"
    return "api" if cause.api_code and category != "install" else None
