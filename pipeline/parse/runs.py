"""Joins the two passes: places scanned chunks in their runs, and hands over each run once it is whole."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, repeat
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

import polars as pl

from pipeline.parse.boundaries import HOUR, Segment, Splitter, is_from_plugin
from pipeline.parse.columns import matching, only
from pipeline.parse.envelopes import CORE
from pipeline.parse.scan import Scan

T = TypeVar("T", bound=tuple[Any, ...])

DAY = 24 * HOUR
_PLACE = ("run", "seq", "line_no", "at", "offset", "is_precise", "process")
# Lines that a plugin logs on purpose, and so no part of a traceback.
_PLUGIN_LOG = r"^(?:[a-z0-9-]+ \(internal\) )?[0-9]{4}/[0-9]{2}/|^\[[A-Z]+\]| (?:timestamp|tf_req_id)="


class Event(NamedTuple):
    seq: int  # Position among the run's records. Order by this, never by time.
    line_no: int
    at: int | None  # Microseconds, UTC if the zone is known. A line with no envelope has that of the last one above.
    is_precise: bool | None
    process: str | None
    event: str
    name: str
    kind: str | None
    detail: str | None
    value: str | None

    @property
    def resolution_ms(self) -> float:
        return 1.0 if self.is_precise else 1000.0


class Text(NamedTuple):
    """A line that no shape may claim: a continuation, console text, or a plugin's raw stderr."""

    seq: int
    line_no: int
    at: int | None
    process: str | None
    message: str


class Span(NamedTuple):
    """What all of a run's records, matched or not, add up to."""

    last_line: int
    first_at: int | None
    last_at: int | None
    offset: int | None
    level: int | None  # The finest that core logged at, as an index into LEVELS.
    has_whole_seconds: bool
    processes: list[str]
    is_proven: bool


@dataclass
class Run:
    segment: Segment
    source_id: str
    span: Span
    _events: "_Events"
    _event_rows: dict[str, range]  # This run's part of each name's events.
    _text: "_Texts"
    _rows: range  # This run's part of `_text`.
    _read: dict[str, list[Event]] = field(default_factory=dict)

    def id(self, letter: str, line_no: int | None) -> str:
        return f"{self.source_id}-{letter}{line_no}"

    @cached_property
    def run_id(self) -> str:
        return self.id("r", self.segment.first_line)

    @cached_property
    def keys(self) -> dict[str, str]:
        """The columns that every row derived from this run carries."""
        return {"source_id": self.source_id, "run_id": self.run_id}

    def of(self, *names: str) -> list[Event]:
        """The events of these names, in line order."""
        found = [self._named(name) for name in names if name in self._event_rows]
        if not found:
            return []
        return found[0] if len(found) == 1 else sorted(chain.from_iterable(found), key=itemgetter(0))

    def first(self, *names: str) -> Event | None:
        firsts = [events[0] for name in names if name in self._event_rows and (events := self._named(name))]
        return min(firsts) if firsts else None

    def _named(self, name: str) -> list[Event]:
        if name not in self._read:
            rows = self._event_rows[name]
            self._read[name] = self._events.named(name)[rows.start : rows.stop]
        return self._read[name]

    def drop_logged(self, ranges: Sequence[range]) -> bool:
        """Forgets the log's events in these ranges of records. Returns whether there were any."""
        has_dropped = False
        for dropped in filter(None, ranges):
            for name in self._event_rows.keys() - {"trace", "undecodable"}:
                events = self._named(name)
                first, stop = bisect_left(events, (dropped.start,)), bisect_left(events, (dropped.stop,))
                kept = [event for event in events[first:stop] if event.process is None]
                has_dropped |= len(kept) < stop - first
                events[first:stop] = kept
        return has_dropped

    def text(self, start: int, before: int = 0, limit: int | None = None) -> list[Text]:
        """Text from record `start` on, with up to `before` earlier lines."""
        first = bisect_left(self._text.seqs, start, self._rows.start, self._rows.stop)
        stop = self._rows.stop if limit is None else min(first + limit, self._rows.stop)
        return self._text.slice(max(first - before, self._rows.start), stop)

    def continuation(self, event: Event) -> list[str]:
        """The lines with no envelope that directly follow an event."""
        texts = self._text
        first = stop = bisect_left(texts.seqs, event.seq + 1, self._rows.start, self._rows.stop)
        while stop < self._rows.stop and texts.seqs[stop] == event.seq + 1 + stop - first and texts.is_bare[stop]:
            stop += 1
        return texts.messages(first, stop)

    def timestamp(self, at: int | None) -> int | None:
        """`at` for a `*_at` column: null where the log has a time of day but no date."""
        return at if at is not None and at > 365 * DAY else None


class _Events:
    """Events stay in polars until some run asks for their name."""

    def __init__(self, frames: dict[str, pl.DataFrame]) -> None:
        self._frames = frames
        self._lists: dict[str, list[Event]] = {}

    def named(self, name: str) -> list[Event]:
        if name not in self._lists:
            frame = self._frames.pop(name)[list(Event._fields)]
            constants = {"process": CORE} if frame["process"].eq_missing(CORE).all() else {}
            self._lists[name] = _as_tuples(Event, frame, event=name, **constants)
        return self._lists[name]


def _as_tuples(kind: type[T], frame: pl.DataFrame, **constants: object) -> list[T]:
    """Several times quicker than calling `kind` on each of `frame.rows()`."""
    columns = [
        repeat(constants.get(column.name), frame.height)
        if column.name in constants or column.null_count() == frame.height
        else column.to_list()
        for column in frame
    ]
    return list(map(tuple.__new__, repeat(kind), zip(*columns, strict=True)))


class _Texts:
    """Text stays in polars until it is asked for, as most of it never is."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame.select(Text._fields).rechunk()
        self._messages = self._frame["message"]
        self.seqs: list[int] = frame["seq"].to_list()
        self.is_bare: list[bool] = frame["process"].is_null().to_list()

    def slice(self, start: int, stop: int) -> list[Text]:
        return _as_tuples(Text, self._frame.slice(start, stop - start))

    def messages(self, start: int, stop: int) -> list[str]:
        return self._messages.slice(start, stop - start).to_list() if stop > start else []


@dataclass
class Log:
    """The events and text of some runs, as columns."""

    events: list[pl.DataFrame] = field(default_factory=list)
    text: list[pl.DataFrame] = field(default_factory=list)
    spans: list[pl.DataFrame] = field(default_factory=list)

    def take(self, is_wanted: pl.Expr) -> "Log":
        """Moves the wanted rows into a log of their own."""
        taken = Log()
        for name in ("events", "text", "spans"):
            frames = getattr(self, name)
            setattr(taken, name, [frame.filter(is_wanted) for frame in frames])
            setattr(self, name, [rest for frame in frames if not (rest := frame.filter(~is_wanted)).is_empty()])
        return taken


@dataclass(frozen=True)
class Placed:
    """What one step of the assembler releases."""

    lines: pl.DataFrame
    runs: Iterable[Run]
    eval_steps: pl.DataFrame  # Too many for Python objects: one for each `eval_started` of `runs`.


class Assembler:
    def __init__(self, source_ids: Sequence[str]) -> None:
        self._source_ids = source_ids
        self.splitter = Splitter()
        self._held: list[Scan] = []
        self._open = Log()
        self._open_runs: set[int] = set()
        self._carry: dict[int, tuple[int, int | None, int | None]] = {}  # By run: records so far, last time and zone.

    def add(self, scan: Scan, is_last: bool) -> Placed | None:
        self._held.append(self.splitter.feed(scan))
        if not (is_last or self.splitter.is_settled):
            return None
        lines = pl.concat([self._place(held) for held in self._held])
        self._held = []
        still_open = set() if is_last else self.splitter.open_segments()
        closed, self._open_runs = self._open_runs - still_open, self._open_runs & still_open
        if not closed:
            return Placed(lines, [], pl.DataFrame())
        log = self._open if is_last else self._open.take(~pl.col("run").is_in(list(still_open)))
        return Placed(lines, *self._release(log))

    def _place(self, scan: Scan) -> pl.DataFrame:
        run, at, process = pl.col("run"), pl.col("at"), pl.col("process")
        records = scan.records.with_columns(self.splitter.locate(scan.records))
        present = records["run"].unique().sort()
        segments = [self.splitter.segments[index] for index in present]
        facts = pl.DataFrame(
            [(self._source_ids[s.source], s.first_line, *self._carry.get(s.index, (0, None, None))) for s in segments],
            {"source_id": pl.String, "first_line": pl.Int64, "count": pl.Int64, "last_at": pl.Int64, "zone": pl.Int32},
            orient="row",
        ).with_columns(run_id=pl.format("{}-r{}", "source_id", "first_line"))
        records = records.hstack(facts[present.search_sorted(records["run"])])
        is_in_run = pl.col("line_no") >= pl.col("first_line")
        lines = records.select(
            *("source_id", "line_no", "text"),
            run_id=only(is_in_run, pl.col("run_id")),
            logged_at=only(at > DAY, at).cast(pl.Datetime("us")),
            level=pl.col("level").cast(pl.String),
            process="process",
        ).filter(records["is_first"])

        spans = records.group_by("run").agg(
            last_line=pl.col("line_no").max(),
            first_at=only(is_in_run & (at > DAY), at).min(),
            last_at=only(is_in_run & (at > DAY), at).max(),
            offset=pl.col("offset").drop_nulls().first(),
            level=only(pl.col("is_core"), pl.col("level").to_physical()).min(),
            has_whole_seconds=(pl.col("is_core") & ~pl.col("is_precise")).any(),
            processes=process.filter(~pl.col("is_core")).drop_nulls().unique(maintain_order=True),
            is_proven=is_from_plugin(process).any(),
            count=pl.len() + pl.col("count").first(),
            carried_at=pl.coalesce(at.drop_nulls().last(), pl.col("last_at").first()),
            zone=pl.coalesce(pl.col("offset").drop_nulls().last(), pl.col("zone").first()),
        )
        self._carry.update((row[0], row[1:]) for row in spans.select("run", "count", "carried_at", "zone").iter_rows())
        self._open_runs.update(present)

        records = records.with_columns(
            seq=pl.int_range(pl.len()).over(run) + pl.col("count"),
            at=pl.coalesce(at.forward_fill().over(run), "last_at"),
            offset=pl.coalesce(pl.col("offset").forward_fill().over(run), "zone"),
        )
        flaws = records.filter(pl.col("flaw").is_not_null()).select(
            *_PLACE, event=pl.col("flaw"), is_proof=pl.lit(False)
        )
        events = records.select(_PLACE)[scan.events["row"]].hstack(scan.events.drop("row"))
        self._open.events.append(pl.concat([events, flaws], how="diagonal"))
        self._open.text.append(_text_of(records))
        self._open.spans.append(spans)
        return lines

    def _release(self, log: Log) -> tuple[Iterator[Run], pl.DataFrame]:
        offset = pl.col("offset").drop_nulls().first()
        by_run = pl.concat(log.spans).group_by("run", maintain_order=True)
        spans = by_run.agg(
            pl.col("last_line", "last_at", "has_whole_seconds", "is_proven").max(),
            pl.col("first_at", "level").min(),
            offset,
            pl.col("processes").explode().drop_nulls().unique(maintain_order=True),
        ).with_columns(pl.col("first_at", "last_at") - _zone(pl.col("offset")))
        events = _on_one_clock(pl.concat(log.events), spans)
        proven = events["run"].filter(events["is_proof"]).unique()
        spans = spans.with_columns(pl.col("is_proven") | pl.col("run").is_in(proven.implode())).sort("run")
        by_name = {str(key[0]): frame for key, frame in events.partition_by("event", as_dict=True).items()}
        steps = by_name.pop("eval_started", events.clear())
        eval_steps = steps.select("run", "seq", "line_no", "at", eval_node="kind")
        if "path_visit_started" in by_name and "tree_exited" in by_name:
            by_name["tree_exited"] = _with_module_above(by_name["tree_exited"], steps)
        if "waiting" in by_name:  # A waiting vertex says so every five seconds; only its last word counts.
            by_name["waiting"] = by_name["waiting"].unique(["run", "name"], keep="last", maintain_order=True)
        return self._runs(spans, by_name, _on_one_clock(pl.concat(log.text), spans)), eval_steps

    def _runs(self, spans: pl.DataFrame, by_name: dict[str, pl.DataFrame], text: pl.DataFrame) -> Iterator[Run]:
        event_rows: dict[int, dict[str, range]] = defaultdict(dict)
        for name, frame in by_name.items():
            for index, rows in _ranges(frame["run"]).items():
                event_rows[index][name] = rows
        events, texts, text_rows = _Events(by_name), _Texts(text), _ranges(text["run"])
        for index, *span in spans.select("run", *Span._fields).iter_rows():
            segment = self.splitter.segments[index]
            self._carry.pop(index, None)
            source_id = self._source_ids[segment.source]
            yield Run(segment, source_id, Span(*span), events, event_rows[index], texts, text_rows.get(index, range(0)))


def _with_module_above(exits: pl.DataFrame, steps: pl.DataFrame) -> pl.DataFrame:
    """Sets each exit's `detail` to the module path of the eval line just above it."""
    above = steps.select("run", seq=pl.col("seq") + 1, detail="name")
    return exits.drop("detail").join(above, on=["run", "seq"], how="left", maintain_order="left")


def _text_of(records: pl.DataFrame) -> pl.DataFrame:
    is_relayed = ~records["is_core"] & ~records["is_console"] & records["level"].ne_missing("TRACE")
    is_raw = is_relayed & ~matching(records["message"], _PLUGIN_LOG, among=is_relayed)
    return records.select(*_PLACE, "message").filter(records["is_console"] | is_raw)


def _zone(offset: pl.Expr) -> pl.Expr:
    return offset.fill_null(0).cast(pl.Int64) * 60_000_000


def _on_one_clock(rows: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """Sorts by run, and moves times to UTC. Up to 0.14 only the plugin host's lines say which zone core's are in."""
    at = pl.col("at")
    rows = rows if rows["run"].is_sorted() else rows.sort("run", maintain_order=True)
    clocks = spans.select("run", zone="offset", has_dates=pl.col("first_at").is_not_null()).sort("run")
    rows = rows.hstack(clocks.drop("run")[clocks["run"].search_sorted(rows["run"])])
    if (rows["at"] < DAY).any():
        midnights = (at.diff() < -DAY / 2).fill_null(False).cum_sum().over("run")
        rows = rows.with_columns(
            at=pl.when(at >= DAY).then(at).when(~pl.col("has_dates")).then(at + midnights.cast(pl.Int64) * DAY)
        )
    return rows.with_columns(at=at - _zone(pl.coalesce("offset", "zone"))).drop("offset", "zone", "has_dates")


def _ranges(runs: pl.Series) -> dict[int, range]:
    ranges, start = {}, 0
    for length, run in runs.rle().struct.unnest().iter_rows():
        ranges[run], start = range(start, start + length), start + length
    return ranges
