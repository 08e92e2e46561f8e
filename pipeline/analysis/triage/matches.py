"""Finds stored crashes that have another signature and may be the same bug."""

from collections.abc import Iterator, Sequence

from duckdb import DuckDBPyConnection

from pipeline.analysis.triage.history import VersionedSignature, histories
from pipeline.analysis.triage.scope import Scope, grouped
from pipeline.analysis.triage.similarity import THRESHOLD, Likeness, likeness
from pipeline.store.querying import Record, select

_LISTED = 5
_SCORED = 20  # Scoring a crash compares it with every stored signature, so only a report's first are scored.
_OTHERS = "run_id in (select run_id from internal.run_reports where report not in (select unnest($own)))"

Key = tuple[str, str | None]  # A signature and its program.


def near_matches(scope: Scope, panics: Sequence[Record]) -> list[list[Record]]:
    """For each panic its matches, the likeliest first."""
    if scope.store is None or not panics:
        return [[] for _ in panics]
    own = {"own": scope.own_reports}
    query = f"select distinct signature, program, origin, message_class, fingerprint from panics where {_OTHERS}"
    rivals = select(scope.store, query, own)
    faults = [panic["fault"] for panic in panics]
    theirs = grouped(
        _faults(scope.store, f"{_OTHERS} and fault in (select unnest($faults))", own | {"faults": faults}), "fault"
    )
    ids = {"ids": [panic["panic_id"] for panic in panics if panic["fault"] in theirs]}
    mine = {row["panic_id"]: row for row in _faults(scope.db, "panic_id in (select unnest($ids))", ids)}

    found = []
    for position, panic in enumerate(panics):
        fault = mine.get(panic["panic_id"])
        same = dict(_same_faults(fault, theirs[panic["fault"]])) if fault else {}
        scores = _scores(panic, rivals if position < _SCORED else [])
        matches: list[Record] = [
            {"signature": key[0], "program": key[1], "score": score, "reason": reason, "is_likely_same": key in same}
            for key, (score, reason) in (scores | same).items()
            if score >= THRESHOLD
        ]
        matches.sort(key=lambda one: (not one["is_likely_same"], -one["score"], one["signature"], one["program"] or ""))
        found.append(matches[:_LISTED])

    pairs = [(match, _as_of(panic, match)) for panic, matches in zip(panics, found, strict=True) for match in matches]
    known = histories(scope, "panic", {seen for _, seen in pairs})
    for match, seen in pairs:
        match |= known[seen]
    return found


def _as_of(panic: Record, match: Record) -> VersionedSignature:
    version = panic["program_version"] if match["program"] == panic["program"] else None
    return VersionedSignature(match["signature"], match["program"], version)


def _faults(db: DuckDBPyConnection, condition: str, parameters: Record) -> list[Record]:
    return select(
        db,
        f"""select panic_id, signature, program, program_version, message_class, fault, line, module_version,
            coalesce(fault_depth = own_depth, false) as is_own
        from (from panics where {condition})
        join goroutines using (panic_id)
        join frames using (panic_id, position)
        where is_crashing and depth = fault_depth""",
        parameters,
    )


def _same_faults(mine: Record, theirs: Sequence[Record]) -> Iterator[tuple[Key, Likeness]]:
    """The signatures with this faulting function and message, unless something shows them to be other code."""
    alike = (
        dict(other)
        for other in theirs
        if other["signature"] != mine["signature"]
        and all(other[key] == mine[key] for key in ("program", "message_class", "is_own"))
    )
    for signature, others in grouped(alike, "signature").items():
        same_build = [other for other in others if _is_same_build(mine, other)]
        if mine["is_own"]:
            # Two signatures that both keep their package are siblings, and so are two that one release holds.
            is_same = f"{mine['fault']}: {mine['message_class']}" in (signature, mine["signature"]) and not same_build
            reason = "the same function and message, in a package that moved"
        else:
            is_same = not same_build or any(other["line"] == mine["line"] for other in same_build)
            reason = "the same faulting function and message, under another caller"
        if is_same:
            yield (signature, mine["program"]), Likeness(0.99, reason)


def _is_same_build(one: Record, other: Record) -> bool:
    return any(one[key] is not None and one[key] == other[key] for key in ("module_version", "program_version"))


def _scores(panic: Record, rivals: Sequence[Record]) -> dict[Key, Likeness]:
    """Other programs count too: Terraform and OpenTofu share bugs, and so do providers that share an SDK."""
    best: dict[Key, Likeness] = {}
    for rival in rivals:
        key = (rival["signature"], rival["program"])
        if rival["signature"] == panic["signature"]:
            # Two programs that both ran out of memory have nothing else in common.
            if rival["program"] != panic["program"] and panic["fingerprint"]:
                best[key] = Likeness(1.0, "same signature in another program")
        elif _may_share_code(panic, rival):
            score = likeness(panic["fingerprint"], panic["message_class"], rival["fingerprint"], rival["message_class"])
            best[key] = max(best.get(key, score), score)
    return best


def _may_share_code(one: Record, other: Record) -> bool:
    programs = {one["program"], other["program"]}
    return len(programs) == 1 or None in programs or one["origin"] == other["origin"] == "core"
