"""Gathers the crashes of some runs, and the deaths that left no trace."""

import re
from collections.abc import Mapping, Sequence

from pipeline.analysis.triage import advice
from pipeline.analysis.triage.history import histories, is_known, versioned
from pipeline.analysis.triage.links import Homes, source_url
from pipeline.analysis.triage.matches import near_matches
from pipeline.analysis.triage.scope import IN_RUNS, Scope, grouped
from pipeline.store.querying import Record, select

_FRAMES = 8
_FRAMES_BELOW_OWN = 2
_DEEPEST = 200  # A stack overflow may print tens of thousands.
_IN_PANICS = "panic_id in (select unnest($ids))"
_FOR_MATCHING = ("message_class", "fingerprint", "own_depth", "fault")
BEFORE_SPLIT = re.compile(r"0\.\d\.")  # Until 0.10 providers were built from core's repository, at core's version.


def crashes(scope: Scope, homes: Homes, last_calls: Mapping[str, Record], panic_id: str | None) -> list[Record]:
    """One crash that a file holds many times is told once."""
    panics = scope.select(
        f"""select panic_id, run_id, panics.line_no, origin, panics.plugin, program, program_version, kind, message,
            top_frame, signature, vertex, count(*) over same as occurrences, operation, rpc, eval_node,
            hosted_by as host, failed_test,
            {", ".join(_FOR_MATCHING)}
        from panics left join provider_failures using (panic_id, run_id)
        where {IN_RUNS} and panic_id = coalesce($panic, panic_id)
        window same as (partition by signature, program, program_version)
        qualify row_number() over (same order by source_id, panics.line_no) = 1 order by source_id, panics.line_no""",
        panic=panic_id,
    )
    if not panics:
        return []
    ids = {"ids": [panic["panic_id"] for panic in panics]}
    query = f"""select panic_id, depth, function, package, file, line, signature_note, is_truncated
        from (from frames where {_IN_PANICS} and (depth < {_DEEPEST} or signature_note like 'kept%'))
        join (from goroutines where {_IN_PANICS} and is_crashing) using (panic_id, position) order by depth"""
    stacks = grouped(select(scope.db, query, ids), "panic_id")
    query = (
        f"select distinct panic_id from frames where {_IN_PANICS} and regexp_matches(file, 'runtime/.*_(386|arm)\\.s$')"
    )
    narrow = {row["panic_id"] for row in select(scope.db, query, ids)}
    resources = _resources(scope, "panic_id")
    known = histories(scope, "panic", set(map(versioned, panics)))

    found = []
    for panic, similar in zip(panics, near_matches(scope, panics), strict=True):
        run, stack, history = scope.runs[panic["run_id"]], stacks[panic["panic_id"]], known.get(versioned(panic))
        is_placed = panic["own_depth"] is not None or panic["fault"] is not None
        crash = {name: value for name, value in panic.items() if name not in _FOR_MATCHING} | {
            "tracker": homes.tracker(panic["program"], panic["run_id"]),
            "frames": _top_frames(panic, stack, run, homes.repository(panic["program"], panic["run_id"])),
            "is_cut_short": not is_placed and (not stack or stack[0]["is_truncated"]),
            "is_generic": not is_placed,
            "resources": resources[panic["panic_id"]],
            "known": history,
            "similar": similar,
            "is_likely_known": is_known(history) or any(match["is_likely_same"] for match in similar),
            "last_call": last_calls.get(panic["panic_id"]),
        }
        found.append(crash | {"advice": advice.for_crash(crash, panic["panic_id"] in narrow or advice.is_32_bit(run))})
    return found


def _top_frames(panic: Record, stack: Sequence[Record], run: Record, home: str | None) -> list[Record]:
    """Those on top, and from the program's own frame a little further."""
    is_bundled = panic["origin"] != "core" and (
        any("/terraform/builtin/provi" in frame["function"] for frame in stack)
        or (home is None and BEFORE_SPLIT.match(run["version"] or ""))
    )
    versions = {panic["program"] or "": panic["program_version"]} | (
        {"terraform": run["version"]} if is_bundled else {}
    )
    counted = [frame for frame in stack if not (frame["signature_note"] or "").startswith("dropped")] or list(stack)
    own = next((at for at, frame in enumerate(counted) if frame["depth"] == panic["own_depth"]), None)
    shown = counted[:_FRAMES] if own is None else counted[: min(own, _FRAMES)] + counted[own:][: 1 + _FRAMES_BELOW_OWN]
    return [
        {name: frame[name] for name in ("function", "file", "line", "signature_note")}
        | {"is_own": frame["depth"] == panic["own_depth"], "url": source_url(frame, versions, home)}
        | {"depth": frame["depth"]}
        for frame in shown
    ]


def failures(scope: Scope, homes: Homes, last_calls: Mapping[str, Record]) -> list[Record]:
    rows = scope.select(
        f"""select failure_id, run_id, line_no, plugin, plugin_version, cause, exit_error, operation, rpc, evidence,
            coalesce(program, 'terraform-provider-' || plugin) as program,  -- An older store has none.
            deaths.kind
        from provider_failures join (select failure_id, program, kind from internal.deaths) as deaths using (failure_id)
        where {IN_RUNS} and panic_id is null order by line_no"""
    )
    resources = _resources(scope, "failure_id") if rows else {}
    for failure in rows:
        explanation, remedy = advice.for_failure(failure)
        failure |= {
            "tracker": homes.tracker(failure["program"], failure["run_id"]),
            "explanation": explanation,
            "resources": resources[failure["failure_id"]],
            "advice": remedy,
            "last_call": last_calls.get(failure["failure_id"]),
        }
    return rows


def _resources(scope: Scope, key: str) -> Mapping[str, list[Record]]:
    query = f"select {key}, address, role, evidence from failed_resources where {IN_RUNS} order by role, address"
    return grouped(scope.select(query), key)
