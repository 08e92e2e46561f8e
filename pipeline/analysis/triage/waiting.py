"""Gathers what a run was waiting for, where its log or a dump of its goroutines shows no end."""

from pipeline.analysis.phases import OUTSIDE_WALKS
from pipeline.analysis.triage.calls import never_ended
from pipeline.analysis.triage.scope import IN_RUNS, Scope, grouped
from pipeline.store.querying import Record

_STALL_MS = 60_000  # Healthy runs also log what they wait for, every five seconds, so a log that stops proves nothing.
_GROUPS = 6
_DUMPS = "message_class in ('requested dump', 'deadlock')"
_CANCELLED = "context canceled|signal: interrupt|Request cancelled|RequestCanceled"
_OWN_FUNCTION = r"(?m)^\S*(?:/terraform/|/opentofu/|terraform-provi)\S*"


def waiting(scope: Scope) -> list[Record]:
    runs = scope.select(
        f"""with dumps as (select run_id from panics where {IN_RUNS} and {_DUMPS})
        select run_id, run_id in (from dumps) as has_dump, epoch_ms(ended_at - started_at) as length_ms from runs
        where {IN_RUNS} and (outcome in ('unknown', 'interrupted') or has_dump) order by source_id, first_line"""
    )
    if not runs:
        return []
    query = f"select run_id, phase, duration_ms from time_budget where {IN_RUNS} and is_open"
    phases = {row["run_id"]: row for row in scope.select(query) if row["phase"] in OUTSIDE_WALKS}
    vertices, goroutines = grouped(_vertices(scope), "run_id"), grouped(_goroutines(scope), "run_id")
    calls = never_ended(scope)

    found = []
    for run in runs:
        run_id, phase = run["run_id"], phases.get(run["run_id"], {})
        working = vertices[run_id]
        if open_ms := [vertex["open_ms"] for vertex in working if vertex["open_ms"] is not None]:
            waited_ms = min(open_ms)  # Nothing has started since.
        elif working and not any(vertex["action"] for vertex in working):
            waited_ms = run["length_ms"]  # An excerpt that shows only waits.
        else:
            lengths = [phase.get("duration_ms"), *(call["open_ms"] for call in calls[run_id])]
            waited_ms = max(filter(None, lengths), default=None)
        if phase or working or calls[run_id] or goroutines[run_id]:
            found.append(
                {
                    "run_id": run_id,
                    "is_stalled": run["has_dump"] or (waited_ms or 0) >= _STALL_MS,
                    "waited_ms": waited_ms,
                    "phase": phase.get("phase"),
                    "vertices": working,
                    "calls": calls[run_id],
                    "goroutines": goroutines[run_id][:_GROUPS],
                }
            )
    return found


def _vertices(scope: Scope) -> list[Record]:
    """An excerpt may show the waits and not the visit that they end at. A dump or Ctrl-C ends the visits that hung."""
    return scope.select(
        f"""select run_id, name, action, open_ms, blocks from unfinished_vertices where {IN_RUNS} and not is_queued
        union all
        select run_id, blocked_by, null, null, count(*) from wait_chains
        where {IN_RUNS} and blocker_id is null and blocked_by is not null group by all
        union all
        select run_id, address, action, coalesce(duration_ms, elapsed_ms), 0
        from vertices
        where {IN_RUNS} and status <> 'unfinished' and vertex_id in (
            select vertex_id from failed_resources
            where was_in_flight and panic_id in (select panic_id from panics where {_DUMPS})
            union
            select vertex_id from errors join runs using (run_id)
            where outcome = 'interrupted' and regexp_matches(concat(summary, detail), $cancelled)
        )
        order by blocks desc, open_ms desc, name""",
        cancelled=_CANCELLED,
    )


def _goroutines(scope: Scope) -> list[Record]:
    """By the innermost function of Terraform or a plugin. The rest are the runtime's and gRPC's, and always there."""
    return scope.select(
        f"""select run_id, program, regexp_extract(stack, $own) as function, state, sum(goroutines)::int as goroutines,
            max(max_wait_minutes) as max_wait_minutes
        from goroutine_buckets join panics using (panic_id)
        where {IN_RUNS} and {_DUMPS} and function <> ''
        group by all order by max_wait_minutes desc nulls last, goroutines desc, function, state""",
        own=_OWN_FUNCTION,
    )
