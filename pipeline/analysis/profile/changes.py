"""Tells a real change from noise, for each thing that both sides of a comparison measured."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import median
from typing import NamedTuple, TypedDict

from duckdb import DuckDBPyConnection

from pipeline.store.sql_files import ask, ask_grouped, ask_values

# Among hundreds of resources, some always fall outside their usual spread by chance. So against a series, a change
# must also exceed each of these.
_LEAST_SHARE_OF_ITSELF = 0.1
_LEAST_SHARE_OF_RUN = 0.01
_LEAST_MS = 250  # A busy machine can stall any process for about this long.


class UsualTime(TypedDict):
    """What a phase, a resource or an API operation usually takes. sql/compare/usual_times.sql explains the columns."""

    name: str
    ms: float
    resolution_ms: float
    things: float
    kind: str | None
    runs: int
    spread_ms: float | None  # None with too few runs, and so always when two runs are compared.
    noise_ms: int


class TimeChange(TypedDict):
    name: str
    before_ms: float
    after_ms: float
    before_resolution_ms: float
    after_resolution_ms: float
    noise_ms: float
    is_real: bool


class UnmatchedTime(TypedDict):
    name: str
    duration_ms: float
    resolution_ms: float


class TimeChanges(TypedDict):
    changed: list[TimeChange]
    unchanged: int
    only_before: list[UnmatchedTime]
    only_after: list[UnmatchedTime]


class CountChange(TypedDict):
    name: str
    before: int
    after: int


UsualTimes = Mapping[str, UsualTime]  # By name.


class ComparedRuns(NamedTuple):
    """One side of a comparison: a single run, or the earlier runs of a series."""

    db: DuckDBPyConnection
    run_ids: list[str]

    def clocks(self) -> set[str]:
        return set(ask_values(self.db, "compare/clocks", str, runs=self.run_ids))

    def usual_length(self) -> UsualTime | None:
        return next(iter(ask(self.db, "compare/usual_length", UsualTime, runs=self.run_ids)), None)

    def usual_times(self) -> defaultdict[str, UsualTimes]:
        """By level, such as `phases` or `resources`."""
        levels = ask_grouped(self.db, "compare/usual_times", UsualTime, runs=self.run_ids)
        return defaultdict(dict, {level: {row["name"]: row for row in rows} for level, rows in levels.items()})


def time_change(before: UsualTime, after: UsualTime, least_ms: float = 0) -> TimeChange:
    # Each time may be off by its clock's step, so their difference may be off by both.
    noise = max(before["resolution_ms"] + after["resolution_ms"], after["noise_ms"], before["spread_ms"] or 0, least_ms)
    return {
        "name": after["name"],
        "before_ms": before["ms"],
        "after_ms": after["ms"],
        "before_resolution_ms": before["resolution_ms"],
        "after_resolution_ms": after["resolution_ms"],
        "noise_ms": noise,
        "is_real": abs(after["ms"] - before["ms"]) > noise,
    }


def time_changes(old: UsualTimes, new: UsualTimes, earlier_runs: int, run_ms: float) -> TimeChanges:
    """The real changes, largest first, and what only one side has. `run_ms` is the longer side's length."""
    # Three runs may agree on a resource by luck. So its spread is taken to be at least the median one of its type.
    spreads = defaultdict(list)
    for one in old.values():
        if one["spread_ms"] is not None and one["ms"]:
            spreads[one["kind"]].append(one["spread_ms"] / one["ms"])
    usual_spreads = {kind: median(found) for kind, found in spreads.items() if kind is not None}

    def least_change_ms(one: UsualTime) -> float:
        if one["spread_ms"] is None:
            return 0
        share = max(usual_spreads.get(one["kind"] or "", 0), _LEAST_SHARE_OF_ITSELF)
        return max(share * one["ms"], max(_LEAST_SHARE_OF_RUN * run_ms, _LEAST_MS) / one["things"])

    def total_effect_ms(one: TimeChange) -> float:
        """A mean that grew by 1 s over 100 resources matters more than one that grew by 10 s over 2."""
        return abs(one["after_ms"] - one["before_ms"]) * min(side[one["name"]]["things"] for side in (old, new))

    shared = [time_change(old[name], new[name], least_change_ms(old[name])) for name in sorted(old.keys() & new.keys())]
    real = sorted((one for one in shared if one["is_real"]), key=total_effect_ms, reverse=True)
    in_most_runs = {name: one for name, one in old.items() if 2 * one["runs"] > earlier_runs}
    return {
        "changed": real,
        "unchanged": len(shared) - len(real),
        "only_before": _unmatched(in_most_runs, new),
        "only_after": _unmatched(new, old),
    }


def count_changes(old: UsualTimes, new: UsualTimes, earlier_runs: int) -> list[CountChange]:
    """Counts that really changed, the largest change first. Here each `ms` holds a count.

    Empty if one side has no counts at all, since its log was then probably below DEBUG.
    """
    found: list[CountChange] = []
    for name in sorted(old.keys() | new.keys()) if old and new else ():
        if name not in new and 2 * old[name]["runs"] <= earlier_runs:
            continue  # Most earlier runs did without this call too.
        before, spread = (old[name]["ms"], old[name]["spread_ms"] or 0) if name in old else (0, 0)
        after = new[name]["ms"] if name in new else 0
        if abs(after - before) > max(spread, _LEAST_SHARE_OF_ITSELF * before, 1):
            found.append({"name": name, "before": round(before), "after": round(after)})
    return sorted(found, key=lambda one: -abs(one["after"] - one["before"]))


def _unmatched(mine: UsualTimes, theirs: UsualTimes) -> list[UnmatchedTime]:
    alone = sorted((mine[name] for name in mine.keys() - theirs.keys()), key=lambda one: (-one["ms"], one["name"]))
    return [{"name": one["name"], "duration_ms": one["ms"], "resolution_ms": one["resolution_ms"]} for one in alone]
