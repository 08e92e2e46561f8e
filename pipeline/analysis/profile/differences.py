"""Gathers what got slower or faster in a run. The result is also what `--format json` prints."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.analysis.profile.changes import Runs, change, changes, count_changes
from pipeline.analysis.profile.choosing import Connect, runs_to_judge, two_runs
from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.analysis.profile.series import limit, series_of
from pipeline.errors import EtlError
from pipeline.store.querying import Record

# Each gives what `Runs.usual` asks for. A visit that failed is timed to its failure, which says nothing of its work.
_TIMED = "from resource_timings where work_ms is not null and not is_upper_bound and not is_failed"
_TYPE = "concat(walk, ' ', nullif(mode, 'managed') || '.', resource_type)"
_CALLS = "from api_calls where plugin is distinct from 'backend'"
_OPERATION = "concat_ws(' ', service, operation)"
_ATTEMPTS = f"select run_id, {_OPERATION}, count(*), 0, 1, null {_CALLS} group by 1, 2"
_LENGTH = "select run_id, 'run', duration_ms, resolution_ms, 1, null from internal.run_lengths"
_LEVELS = {
    "phases": "select run_id, phase, duration_ms, resolution_ms, 1, null from time_budget",
    "overheads": """select run_id, concat_ws(' ', name, replace(phase, '_', ' ')), sum(duration_ms),
            sum(resolution_ms * coalesce(starts, 1)), 1, null
        from time_by_phase where phase != 'walk' group by 1, 2""",
    "resource_types": f"""select run_id, {_TYPE}, avg(work_ms), max(resolution_ms), count(*), null
        {_TIMED} group by 1, 2""",
    "resources": f"""select run_id, concat_ws(' ', walk, address), sum(work_ms), sum(resolution_ms), 1, min({_TYPE})
        {_TIMED} group by 1, 2""",
    # A refusal comes back at once, and would make a throttled operation look faster.
    "api_responses": f"""select run_id, {_OPERATION}, avg(duration_ms), max(resolution_ms), count(*), null
        {_CALLS} and duration_ms is not null and not is_throttled group by 1, 2""",
    "api_sleeps": f"""select run_id, {_OPERATION}, sum(coalesce(backoff_ms, 0) + coalesce(poll_ms, 0)),
        max(resolution_ms), 1, null {_CALLS} group by 1, 2""",
}


class _Lengths(NamedTuple):
    """One run's length, set against an earlier run or its series."""

    run: ProfiledRun
    previous: ProfiledRun | None  # The earlier run, or the last of the series.
    before: Runs
    series: Record | None
    old: Record | None
    new: Record | None

    @classmethod
    def of(cls, run: ProfiledRun, previous: ProfiledRun | None, before: Runs, series: Record | None) -> "_Lengths":
        old, new = (side.usual(_LENGTH).get("run") for side in (before, Runs(run.db, [run.run_id])))
        return cls(run, previous, before, series, old, new)

    def judged(self, fail_over: float | None) -> Record:
        total = change(self.old, self.new) if self.old and self.new else None
        gate = None if fail_over is None else {"fail_over": fail_over, "is_over": _is_over(total, fail_over)}
        return {"series": self.series, "after": self.run.describe(), "total": total, "gate": gate}


def gather(first: str, second: str | None, connect: Connect, same: Sequence[str], fail_over: float | None) -> Record:
    """Sets the second run against the first or, with no second, the first against its series.

    Of a recording with several runs, `recording` has the verdict on each, and the rest is about the one that matters
    most. That is one that is too slow if there is any, so `gate` speaks for them all.
    """
    if second is None:
        compared = [_against_series(run, connect, same) for run in runs_to_judge(first, connect)]
    elif same:
        raise EtlError("--same chooses the series that one run is set against, so it does not go with two runs.")
    else:
        earlier, later = two_runs(first, second, connect)
        compared = [_Lengths.of(later, earlier, Runs(earlier.db, [earlier.run_id]), None)]
    verdicts = [lengths.judged(fail_over) for lengths in compared]
    lengths, verdict = max(zip(compared, verdicts, strict=True), key=lambda pair: _urgency(pair[1]))
    return _in_detail(lengths, verdict) | {"recording": verdicts if len(verdicts) > 1 else None}


def _against_series(run: ProfiledRun, connect: Connect, same: Sequence[str]) -> _Lengths:
    series = series_of(run, connect(), same)
    is_enough = len(series["run_ids"]) >= limit(run.db, "least_runs")
    before = Runs(connect(), series["run_ids"] if is_enough else [])
    return _Lengths.of(run, ProfiledRun(before.db, before.run_ids[0]) if is_enough else None, before, series)


def _urgency(verdict: Record) -> tuple[bool, bool, bool, float]:
    run, is_over = verdict["after"], bool(verdict["gate"] and verdict["gate"]["is_over"])
    return (
        is_over,
        run["duration_ms"] is not None,
        run["outcome"] in ("crash", "interrupted", "error"),
        run["duration_ms"] or 0,
    )


def _in_detail(lengths: _Lengths, verdict: Record) -> Record:
    run, previous, before, series, old, new = lengths
    if verdict["gate"] and not (new and (old or series)):
        lacking = previous if new and previous else run
        raise EtlError(
            f"Run {lacking.run_id} has no length, since its log has too few timestamps, so --fail-over cannot judge "
            "it. Capture it with `etl record`, or keep the CI's timestamps."
        )
    after = Runs(run.db, [run.run_id])
    longest_ms = max((side["ms"] for side in (old, new) if side), default=0)
    return {
        "before": previous.describe() if previous and not series else None,
        **verdict,
        "limits": {name: limit(run.db, name) for name in ("least_runs", "noise_ms")},
        "mixes_clocks": len(before.clocks() | after.clocks()) > 1,
        "budget": run.budget(),
        "versions": _versions(previous, run) if previous else [],
        "failed_before": previous.failed() if previous and not series else [],
        "failed_after": run.failed(),
        **{level: changes(before, after, query, longest_ms) if previous else None for level, query in _LEVELS.items()},
        "api_attempts": count_changes(before, after, _ATTEMPTS) if previous else None,
    }


def share_of(percentage: str) -> float:
    """A bare 0.25 might mean either share, so the sign is required."""
    if not (match := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*%\s*", percentage)):
        raise EtlError(f"{percentage!r} is not a percentage such as 25%.")
    return float(match[1]) / 100


def _is_over(total: Record | None, share: float) -> bool:
    return total is not None and total["is_real"] and total["after_ms"] > total["before_ms"] * (1 + share)


def _versions(before: ProfiledRun, after: ProfiledRun) -> list[Record]:
    query = """select 'core' as name, tool || ' ' || version as version from runs where run_id = $run
        union all select '-parallelism', parallelism::varchar from runs where run_id = $run
        union all select kind || ' ' || name, version from internal.used_plugins where run_id = $run
    """
    old, new = ({row["name"]: row["version"] for row in run.select(query)} for run in (before, after))

    def shown(versions: dict[str, str | None], name: str) -> str:
        return versions.get(name) or ("unknown" if name in versions else "not seen")

    return [
        {"name": name, "before": shown(old, name), "after": shown(new, name)}
        for name in sorted(old | new)
        if old.get(name) != new.get(name)
    ]
