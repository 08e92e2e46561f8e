"""Gathers what got slower or faster in a run. The result is also what `etl compare --format json` prints."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from pipeline.analysis.profile.changes import (
    ComparedRuns,
    CountChange,
    TimeChange,
    TimeChanges,
    UsualTime,
    count_changes,
    time_change,
    time_changes,
)
from pipeline.analysis.profile.choosing import Connect, runs_to_judge, two_runs
from pipeline.analysis.profile.runs import BudgetPart, ProfiledRun, RunFacts, TimeToFailure
from pipeline.analysis.profile.series import RunSeries, SeriesLimits, series_limits, series_of
from pipeline.errors import EtlError

_BAD_OUTCOMES = ("crash", "interrupted", "error")


class Gate(TypedDict):
    """What `--fail-over` decides."""

    fail_over: float
    is_over: bool


class VersionRow(TypedDict):
    name: str
    version: str | None


class VersionChange(TypedDict):
    name: str
    before: str
    after: str


class LengthComparison(TypedDict):
    """One run's length, set against an earlier run's or its series'."""

    series: RunSeries | None
    after: RunFacts
    total: TimeChange | None
    gate: Gate | None


class Differences(LengthComparison):
    """docs/profiling.md describes each key."""

    before: RunFacts | None
    limits: SeriesLimits
    mixes_clocks: bool
    budget: list[BudgetPart]
    versions: list[VersionChange]
    failed_before: list[TimeToFailure]
    failed_after: list[TimeToFailure]
    # These seven are None if the series has too few runs.
    phases: TimeChanges | None
    overheads: TimeChanges | None
    resource_types: TimeChanges | None
    resources: TimeChanges | None
    api_responses: TimeChanges | None
    api_sleeps: TimeChanges | None
    api_attempts: list[CountChange] | None
    recording: list[LengthComparison] | None


class _Sides(NamedTuple):
    """A run, and what it is compared with."""

    run: ProfiledRun
    earlier: ComparedRuns  # The latest first. Empty if the series has too few runs.
    series: RunSeries | None
    old_length: UsualTime | None
    new_length: UsualTime | None


def gather(
    first: str, second: str | None, connect: Connect, same: Sequence[str], fail_over: float | None
) -> Differences:
    """Sets the second run against the first or, with no second, the first against its series.

    `first` may stand for several runs that were recorded together. `recording` then compares the length of each, and
    the other keys are about the one that matters most. If any is too slow it is that one, so `gate` covers them all.
    """
    if second is None:
        compared = [_against_series(run, connect, same) for run in runs_to_judge(first, connect)]
    elif same:
        raise EtlError("--same chooses the series that one run is set against, so it does not go with two runs.")
    else:
        earlier, later = two_runs(first, second, connect)
        compared = [_with_lengths(later, ComparedRuns(earlier.db, [earlier.run_id]), None)]
    lengths = [_compare_lengths(sides, fail_over) for sides in compared]
    sides, length = max(zip(compared, lengths, strict=True), key=lambda pair: _importance(pair[1]))
    differences = _in_detail(sides, length, lengths if len(lengths) > 1 else None)
    if second is not None:
        differences["before"], differences["failed_before"] = earlier.describe(), earlier.failed()
    return differences


def share_of(percentage: str) -> float:
    """`25%` gives 0.25. The sign is required, since a bare 0.25 could mean a quarter, or a quarter of a percent."""
    if not (match := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*%\s*", percentage)):
        raise EtlError(f"{percentage!r} is not a percentage such as 25%.")
    return float(match[1]) / 100


def _against_series(run: ProfiledRun, connect: Connect, same: Sequence[str]) -> _Sides:
    series = series_of(run, connect(), same)
    is_enough = len(series["run_ids"]) >= series_limits(run.db)["least_runs"]
    return _with_lengths(run, ComparedRuns(connect(), series["run_ids"] if is_enough else []), series)


def _with_lengths(run: ProfiledRun, earlier: ComparedRuns, series: RunSeries | None) -> _Sides:
    return _Sides(run, earlier, series, earlier.usual_length(), ComparedRuns(run.db, [run.run_id]).usual_length())


def _compare_lengths(sides: _Sides, fail_over: float | None) -> LengthComparison:
    total = time_change(sides.old_length, sides.new_length) if sides.old_length and sides.new_length else None
    gate: Gate | None = None
    if fail_over is not None:
        is_over = total is not None and total["is_real"] and total["after_ms"] > total["before_ms"] * (1 + fail_over)
        gate = {"fail_over": fail_over, "is_over": is_over}
    return {"series": sides.series, "after": sides.run.describe(), "total": total, "gate": gate}


def _importance(length: LengthComparison) -> tuple[bool, bool, bool, float]:
    run, is_over = length["after"], bool(length["gate"] and length["gate"]["is_over"])
    return is_over, run["duration_ms"] is not None, run["outcome"] in _BAD_OUTCOMES, run["duration_ms"] or 0


def _in_detail(sides: _Sides, length: LengthComparison, recording: list[LengthComparison] | None) -> Differences:
    run, earlier, series, old_length, new_length = sides
    previous = ProfiledRun(earlier.db, earlier.run_ids[0]) if earlier.run_ids else None
    if length["gate"] and not (new_length and (old_length or series)):
        lacking = previous if new_length and previous else run
        raise EtlError(
            f"Run {lacking.run_id} has no length, since its log has too few timestamps, so --fail-over cannot judge "
            "it. Capture it with `etl record`, or keep the CI's timestamps."
        )
    later = ComparedRuns(run.db, [run.run_id])
    old, new = (earlier.usual_times(), later.usual_times()) if previous else ({}, {})
    longest_ms = max((one["ms"] for one in (old_length, new_length) if one), default=0)
    earlier_runs = len(earlier.run_ids)

    def changes_in(level: str) -> TimeChanges | None:
        return time_changes(old[level], new[level], earlier_runs, longest_ms) if previous else None

    return {
        "before": None,
        **length,
        "limits": series_limits(run.db),
        "mixes_clocks": len(earlier.clocks() | later.clocks()) > 1,
        "budget": run.budget(),
        "versions": _version_changes(previous, run) if previous else [],
        "failed_before": [],
        "failed_after": run.failed(),
        "phases": changes_in("phases"),
        "overheads": changes_in("overheads"),
        "resource_types": changes_in("resource_types"),
        "resources": changes_in("resources"),
        "api_responses": changes_in("api_responses"),
        "api_sleeps": changes_in("api_sleeps"),
        "api_attempts": count_changes(old["api_attempts"], new["api_attempts"], earlier_runs) if previous else None,
        "recording": recording,
    }


def _version_changes(before: ProfiledRun, after: ProfiledRun) -> list[VersionChange]:
    old, new = (
        {row["name"]: row["version"] for row in run.ask("compare/versions", VersionRow)} for run in (before, after)
    )

    def shown(versions: dict[str, str | None], name: str) -> str:
        return versions.get(name) or ("unknown" if name in versions else "not seen")

    return [
        {"name": name, "before": shown(old, name), "after": shown(new, name)}
        for name in sorted(old | new)
        if old.get(name) != new.get(name)
    ]
