"""Finds stored crashes that have another signature and may still be the same bug.

A crash is *likely the same* as one that fails in the same function with the same message. It is *similar* to one
whose stack and message score high enough in similarity.py.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

from duckdb import DuckDBPyConnection

from pipeline.analysis.triage.history import SignatureHistory, VersionedSignature, histories
from pipeline.analysis.triage.panics import PanicRow
from pipeline.analysis.triage.scope import Scope
from pipeline.analysis.triage.similarity import THRESHOLD, Likeness, likeness
from pipeline.store.sql_files import ask, ask_grouped

_LISTED = 5
_SCORED = 20  # Scoring a crash compares it with every stored signature, so only a report's first are scored.


class StoredCrash(TypedDict):
    signature: str
    program: str | None
    origin: str | None
    message_class: str
    fingerprint: list[str]
    fault: str | None


class FaultingFrame(TypedDict):
    """A panic's first frame outside shared libraries."""

    signature: str
    program: str | None
    program_version: str | None
    message_class: str
    line: int | None
    module_version: str | None
    is_own: bool  # False if it lies in a dependency of the program.


class NearMatch(SignatureHistory):
    signature: str
    program: str | None
    score: float
    reason: str
    is_likely_same: bool


class _Resemblance(NamedTuple):
    other: VersionedSignature
    likeness: Likeness
    is_likely_same: bool


def near_matches(scope: Scope, panics: Sequence[PanicRow]) -> list[list[NearMatch]]:
    """For each panic its matches, the likeliest first."""
    # Leaving out the report's own crashes takes a large view. Most crashes have no match at all, so look without that
    # first: it saves 70 ms.
    if scope.store is None or not _has_candidates(panics, ask(scope.store, "triage/stored_crashes", StoredCrash)):
        return [[] for _ in panics]
    resemblances = list(_resemblances(scope, scope.store, panics))
    known = histories(scope, "crash_reports", {one.other for of_panic in resemblances for one in of_panic})
    return [[_with_history(one, known[one.other]) for one in of_panic] for of_panic in resemblances]


def _has_candidates(panics: Sequence[PanicRow], stored: Sequence[StoredCrash]) -> bool:
    signatures_by_fault = defaultdict(set)
    for crash in stored:
        signatures_by_fault[crash["fault"]].add(crash["signature"])
    return any(
        panic["traits"]["fault"] and signatures_by_fault[panic["traits"]["fault"]] - {panic["signature"]}
        for panic in panics
    ) or any(one.score >= THRESHOLD for panic in panics[:_SCORED] for _, one in _scores(panic, stored))


def _resemblances(scope: Scope, store: DuckDBPyConnection, panics: Sequence[PanicRow]) -> Iterator[list[_Resemblance]]:
    stored = ask(store, "triage/others_crashes", StoredCrash, own=scope.own_reports)
    faults = [panic["traits"]["fault"] for panic in panics]
    theirs = ask_grouped(store, "triage/others_faults", FaultingFrame, own=scope.own_reports, faults=faults)
    mine = ask_grouped(scope.db, "triage/own_faults", FaultingFrame, panics=[panic["panic_id"] for panic in panics])

    for position, (panic, fault) in enumerate(zip(panics, faults, strict=True)):
        best: dict[VersionedSignature, Likeness] = {}
        for other, score in _scores(panic, stored if position < _SCORED else []):
            best[other] = max(best.get(other, score), score)
        frames = mine[panic["panic_id"]]
        same = dict(_same_faults(fault, frames[-1], theirs[fault])) if fault and frames else {}
        found = [
            _Resemblance(other, one, other in same) for other, one in (best | same).items() if one.score >= THRESHOLD
        ]
        found.sort(
            key=lambda one: (not one.is_likely_same, -one.likeness.score, one.other.signature, one.other.program or "")
        )
        yield found[:_LISTED]


def _with_history(match: _Resemblance, history: SignatureHistory) -> NearMatch:
    return {
        "signature": match.other.signature,
        "program": match.other.program,
        "score": match.likeness.score,
        "reason": match.likeness.reason,
        "is_likely_same": match.is_likely_same,
        **history,
    }


def _same_faults(
    function: str, mine: FaultingFrame, theirs: Sequence[FaultingFrame]
) -> Iterator[tuple[VersionedSignature, Likeness]]:
    """The signatures that fail in `function` with the same message, unless something shows them to be other code."""
    by_signature = defaultdict(list)
    for other in theirs:
        is_alike = all(other[name] == mine[name] for name in ("program", "message_class", "is_own"))
        if is_alike and other["signature"] != mine["signature"]:
            by_signature[other["signature"]].append(other)
    for signature, others in by_signature.items():
        same_build = [other for other in others if _is_same_build(mine, other)]
        if mine["is_own"]:
            # `flattenRules: nil pointer dereference` and `ec2.flattenRules: nil pointer dereference` are one function
            # that moved. They are two functions if both signatures name a package, or if one release has them both.
            is_same = f"{function}: {mine['message_class']}" in (signature, mine["signature"]) and not same_build
            reason = "the same function and message, in a package that moved"
        else:
            # A dependency's bug is reached from many callers. But two lines of one build are two bugs.
            is_same = not same_build or any(other["line"] == mine["line"] for other in same_build)
            reason = "the same faulting function and message, under another caller"
        if is_same:
            yield VersionedSignature(signature, mine["program"], mine["program_version"]), Likeness(0.99, reason)


def _is_same_build(one: FaultingFrame, other: FaultingFrame) -> bool:
    return any(one[name] is not None and one[name] == other[name] for name in ("module_version", "program_version"))


def _scores(panic: PanicRow, stored: Sequence[StoredCrash]) -> Iterator[tuple[VersionedSignature, Likeness]]:
    """Other programs count too: Terraform and OpenTofu share bugs, and so do providers that share an SDK."""
    fingerprint, message = panic["traits"]["fingerprint"], panic["traits"]["message_class"]
    for crash in stored:
        is_same_program = crash["program"] == panic["program"]
        version = panic["program_version"] if is_same_program else None  # It says nothing of another program's fix.
        other = VersionedSignature(crash["signature"], crash["program"], version)
        if crash["signature"] == panic["signature"]:
            # `out of memory` has no frames, and two programs that both ran out of it have nothing else in common.
            if fingerprint and not is_same_program:
                yield other, Likeness(1.0, "same signature in another program")
        elif _may_share_code(panic, crash):
            yield other, likeness(fingerprint, message, crash["fingerprint"], crash["message_class"])


def _may_share_code(panic: PanicRow, other: StoredCrash) -> bool:
    programs = {panic["program"], other["program"]}
    return len(programs) == 1 or None in programs or panic["origin"] == other["origin"] == "core"
