"""Tells a real change from noise, for each thing that both sides of a comparison measured."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from pipeline.analysis.profile.series import limit
from pipeline.store.querying import Record, select

# Among hundreds of things some always leave their spread by chance. Against a series, a change must also matter.
_LEAST_OF_ITSELF = 0.1
_LEAST_OF_RUN = 0.01
_LEAST_MS = 250  # A busy machine stalls a process for less.


class Runs(NamedTuple):
    """One side of a comparison."""

    db: DuckDBPyConnection
    run_ids: Sequence[str]

    def clocks(self) -> set[str]:
        query = "select clock from runs where run_id in (select unnest($runs::varchar[])) and clock is not null"
        return {row["clock"] for row in select(self.db, query, {"runs": list(self.run_ids)})}

    def usual(self, query: str) -> dict[str, Record]:
        """The median and spread of each thing that most of the runs have, or enough of them to judge by.

        The query gives `run_id`, `name`, `ms`, `resolution_ms`, how many `things` the time is the mean of, and the
        `kind` of thing, whose members are about equally noisy.
        """
        rows = select(
            self.db,
            f"""select * exclude (times), if(runs >= $least, internal.spread(times), null) as spread_ms,
                internal.series_limit('noise_ms') as noise_ms from (
            select name, median(ms) as ms, max(resolution_ms) as resolution_ms, median(things) as things,
                any_value(kind) as kind, count(*) as runs, list(ms::double) as times
            from ({query}) measured (run_id, name, ms, resolution_ms, things, kind)
            where run_id in (select unnest($runs::varchar[])) and ms is not null
            group by name having count(*) >= least($least, len($runs::varchar[])))""",
            {"runs": list(self.run_ids), "least": limit(self.db, "least_runs")},
        )
        return {row["name"]: row for row in rows}


def change(before: Record, after: Record, least_ms: float = 0) -> Record:
    # Each time may be off by its clock's step, so their difference by both.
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


def changes(before: Runs, after: Runs, query: str, run_ms: float) -> Record:
    """The real changes, largest first, and what else either side has. `run_ms` is the longer side's length."""
    old, new = before.usual(query), after.usual(query)
    # A few runs can agree by luck, so nothing is taken to be steadier than most things of its kind.
    spreads = defaultdict(list)
    for one in old.values():
        if one["spread_ms"] is not None and one["ms"]:
            spreads[one["kind"]].append(one["spread_ms"] / one["ms"])
    shares = {kind: median(found) for kind, found in spreads.items() if kind is not None}

    def least_ms(one: Record) -> float:
        if one["spread_ms"] is None:
            return 0
        share = max(shares.get(one["kind"], 0), _LEAST_OF_ITSELF)
        return float(max(share * one["ms"], max(_LEAST_OF_RUN * run_ms, _LEAST_MS) / one["things"]))

    def weight(one: Record) -> float:
        return float(abs(one["after_ms"] - one["before_ms"]) * min(side[one["name"]]["things"] for side in (old, new)))

    shared = [change(old[name], new[name], least_ms(old[name])) for name in sorted(old.keys() & new.keys())]
    real = sorted((one for one in shared if one["is_real"]), key=weight, reverse=True)
    usually = {name: one for name, one in old.items() if 2 * one["runs"] > len(before.run_ids)}
    return {
        "changed": real,
        "unchanged": len(shared) - len(real),
        "only_before": _alone(usually, new),
        "only_after": _alone(new, old),
    }


def count_changes(before: Runs, after: Runs, query: str) -> list[Record]:
    """Counts that really changed, largest change first. Empty unless both sides show such things at all.

    The query gives each count in the place of `ms`.
    """
    old, new = before.usual(query), after.usual(query)
    absent = {"ms": 0, "spread_ms": None, "runs": 0}
    found = []
    for name in sorted(old.keys() | new.keys()) if old and new else ():
        was, now = old.get(name, absent), new.get(name, absent)
        is_occasional = name not in new and 2 * was["runs"] <= len(before.run_ids)
        noise = max(was["spread_ms"] or 0, _LEAST_OF_ITSELF * was["ms"], 1)
        if abs(now["ms"] - was["ms"]) > noise and not is_occasional:
            found.append({"name": name, "before": round(was["ms"]), "after": round(now["ms"])})
    return sorted(found, key=lambda one: -abs(one["after"] - one["before"]))


def _alone(mine: dict[str, Record], theirs: dict[str, Record]) -> list[Record]:
    alone = sorted((mine[name] for name in mine.keys() - theirs.keys()), key=lambda one: (-one["ms"], one["name"]))
    return [{"name": one["name"], "duration_ms": one["ms"], "resolution_ms": one["resolution_ms"]} for one in alone]
