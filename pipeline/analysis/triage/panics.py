"""The panics of some runs as the tables have them, before they are explained or compared with others."""

from typing import TypedDict

from pipeline.analysis.triage.scope import Scope
from pipeline.store.sql_files import ask


class PanicFacts(TypedDict):
    panic_id: str
    run_id: str
    line_no: int
    origin: str | None
    plugin: str | None
    program: str | None
    program_version: str | None
    kind: str
    message: str | None
    top_frame: str | None
    signature: str
    vertex: str | None
    occurrences: int
    operation: str | None
    rpc: str | None
    eval_node: str | None
    host: str | None
    failed_test: str | None


class PanicTraits(TypedDict):
    """The columns of `panics` by which crashes are compared. A reply does not show them."""

    message_class: str
    fingerprint: list[str]
    own_depth: int | None
    fault: str | None


class PanicRow(PanicFacts):
    traits: PanicTraits


def panics_of(scope: Scope, only: str | None) -> list[PanicRow]:
    """A crash that the runs have many times is given once."""
    if "panics" not in scope.tables_with_rows:
        return []
    return ask(scope.db, "triage/panics", PanicRow, runs=scope.run_ids, panic=only)
