"""Joins the two passes: takes scanned chunks in order, and hands over each run once all its lines have come.

A run may span many chunks, and a chunk may hold many runs. So the events and text of the runs that are still open are
kept, in polars, and those of the others are let go. Memory then depends on the largest run, and not on the file.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import polars as pl

from pipeline.runs.boundaries import Splitter
from pipeline.runs.clocks import bounds, on_one_clock, with_bounds, with_clocks
from pipeline.runs.run import Events, Run, RunSpan
from pipeline.runs.texts import Texts
from pipeline.runs.traffic import gather
from pipeline.scan.columns import as_enum, matching, only
from pipeline.scan.console.parser import Fields
from pipeline.scan.envelopes import PLUGIN_ENVELOPE
from pipeline.scan.events import Event
from pipeline.scan.messages import KINDS
from pipeline.scan.messages.banner import Interrupted
from pipeline.scan.messages.console import ErrorShown, TraceLine
from pipeline.scan.messages.graph import PathVisitStarted, TreeExited, Waiting
from pipeline.scan.messages.recorder import NOTES
from pipeline.scan.messages.report import Killed
from pipeline.scan.messages.steps import EvalStarted
from pipeline.scan.scanner import Scan

_PLACE = ("run", "seq", "line_no", "at", "offset", "is_precise", "stamp")
# A CI job prints other things before and after Terraform. So a run that is timed by the job's clock lasts from its
# first to its last event that only Terraform can print, or that is one of these.
_BOUNDING = [kind.__name__ for kind in (ErrorShown, TraceLine, Interrupted, Killed)]
_NOTES = [kind.__name__ for kind in NOTES]
# A line that a plugin logs on purpose, and so no part of a traceback: `2020/01/02 03:04:05 [DEBUG] Reading disk`,
# `Reading disk: tf_req_id=1`.
_PLUGIN_LOG = rf"^{PLUGIN_ENVELOPE}| (?:timestamp|tf_req_id)="


class _Rows(NamedTuple):
    """The events and text of one chunk, as columns."""

    events: pl.DataFrame
    text: pl.DataFrame
    spans: pl.DataFrame  # One row for each run: what this chunk adds to its `RunSpan`.
    traffic: pl.DataFrame
    fields: Fields

    def of(self, is_wanted: pl.Expr) -> "_Rows":
        events, text, spans, traffic = (frame.filter(is_wanted) for frame in self[:4])
        return _Rows(events, text, spans, traffic, self.fields)


@dataclass(frozen=True)
class AssembledChunk:
    """What is ready after a chunk: the lines whose run is now certain, and the runs that are now whole."""

    lines: list[pl.DataFrame]  # Rows of the table `lines`, a frame for each chunk. Each frame has its own enums.
    runs: Iterable[Run]
    eval_steps: pl.DataFrame  # The `EvalStarted` events of `runs`, which are too many to make objects of.


class Assembler:
    def __init__(self, source_ids: Sequence[str]) -> None:
        self._source_ids = source_ids
        self.splitter = Splitter()
        self._held: list[Scan] = []  # Chunks in which a boundary between runs may yet be taken back.
        self._open_rows: list[_Rows] = []  # The rows of the runs that are not whole yet.
        self._open_runs: set[int] = set()
        # What the next chunk needs of each open run: its number of records, and its last time and zone.
        self._carry: dict[int, tuple[int, int | None, int | None]] = {}

    def add(self, scan: Scan, is_last: bool) -> AssembledChunk | None:
        """None if the chunk must wait for the next, which may move a boundary in it."""
        self._held.append(self.splitter.feed(scan))
        if not (is_last or self.splitter.is_settled):
            return None
        lines = [self._add_to_runs(held) for held in self._held]
        self._held = []
        still_open = set() if is_last else self.splitter.open_segments()
        closed, self._open_runs = self._open_runs - still_open, self._open_runs & still_open
        if not closed:
            return AssembledChunk(lines, [], pl.DataFrame())
        whole, is_open = self._open_rows, pl.col("run").is_in(list(still_open))
        if not is_last:
            self._open_rows = [rest for rows in whole if not (rest := rows.of(is_open)).spans.is_empty()]
            whole = [rows.of(~is_open) for rows in whole]
        return AssembledChunk(lines, *self._make_runs(whole))

    def _add_to_runs(self, scan: Scan) -> pl.DataFrame:
        """Adds a chunk's events and text to their runs. Returns its rows of the table `lines`."""
        run, messages = pl.col("run"), scan.messages
        writers = messages.select(as_enum(messages["process"]), "is_core", "is_console", "shows_terraform")
        records = scan.records.hstack([self.splitter.locate(scan.records), *writers[scan.records["message_row"]]])
        present = records["run"].unique().sort()
        records = records.hstack(self._known_so_far(present)[present.search_sorted(records["run"])])
        lines = _lines_of(records)

        records = _without_times_of_notes(records, scan.events)
        spans = _spans_of(records)
        self._carry.update((row[0], row[1:]) for row in spans.select("run", "count", "carried_at", "zone").iter_rows())
        self._open_runs.update(present)

        # A line with no time of its own takes that of the last one above it in its run, even in an earlier chunk.
        records = records.with_columns(
            seq=pl.int_range(pl.len()).over(run) + pl.col("count"),
            at=pl.coalesce(pl.col("at").forward_fill().over(run), "last_at"),
            offset=pl.coalesce(pl.col("offset").forward_fill().over(run), "zone"),
        )
        traffic = records.select(*_PLACE, "message_row").join(scan.traffic, on="message_row", maintain_order="left")
        self._open_rows.append(
            _Rows(_events_of(records, scan), _text_of(records, messages), spans, traffic, scan.fields)
        )
        return lines

    def _known_so_far(self, runs: pl.Series) -> pl.DataFrame:
        """A row for each of these runs, with its ids and with what earlier chunks carry over."""
        segments = [self.splitter.segments[index] for index in runs]
        known = pl.DataFrame(
            [(self._source_ids[s.source], s.first_line, *self._carry.get(s.index, (0, None, None))) for s in segments],
            {"source_id": pl.String, "first_line": pl.Int64, "count": pl.Int64, "last_at": pl.Int64, "zone": pl.Int32},
            orient="row",
        ).with_columns(run_id=pl.format("{}-r{}", "source_id", "first_line"))
        return known.with_columns(as_enum(known["source_id"]), as_enum(known["run_id"]))

    def _make_runs(self, chunks: Sequence[_Rows]) -> tuple[Iterator[Run], pl.DataFrame]:
        """Makes runs of the rows of whole runs. Also returns their eval steps."""
        offset = pl.col("offset").drop_nulls().first()
        by_run = pl.concat(rows.spans for rows in chunks).group_by("run", maintain_order=True)
        spans = by_run.agg(
            pl.col("first_line", "last_line", "last_at", "last_timed_line", "has_whole_seconds", "is_proven").max(),
            pl.col("first_at", "first_timed_line", "level").min(),
            offset,
            pl.col("processes").explode().drop_nulls().unique(maintain_order=True),
        )
        events = pl.concat(rows.events.with_columns(chunk=pl.lit(n, pl.UInt32)) for n, rows in enumerate(chunks))
        spans = with_clocks(spans, events)
        events, text = on_one_clock(events, spans), on_one_clock(pl.concat(rows.text for rows in chunks), spans)
        is_proof = pl.col("is_proof")
        spans = with_bounds(spans, events.filter(is_proof | pl.col("event").is_in(_BOUNDING)))
        found = events.group_by("run").agg(names=pl.col("event").unique().cast(pl.String), has_proof=is_proof.any())
        spans = spans.join(found, on="run", how="left").sort("run")
        spans = spans.with_columns(pl.col("is_proven") | pl.col("has_proof").fill_null(False))
        by_kind = {
            (kind := KINDS[str(name)]): _with_fields(frame, kind, chunks)
            for (name,), frame in events.partition_by("event", as_dict=True).items()
        }
        steps = by_kind.pop(EvalStarted, None)
        if steps is not None and PathVisitStarted in by_kind and TreeExited in by_kind:
            by_kind[TreeExited] = _with_module_above(by_kind[TreeExited], steps)
        if Waiting in by_kind:  # A waiting vertex says so every five seconds, and only its last line counts.
            by_kind[Waiting] = by_kind[Waiting].unique(["run", "vertex"], keep="last", maintain_order=True)
        eval_steps = pl.DataFrame() if steps is None else steps.select("run", "seq", "line_no", "at", eval_node="node")
        traffic = gather([rows.traffic for rows in chunks], spans)
        runs_with = {kind: set(frame["run"].unique()) for kind, frame in traffic.items()}
        return self._runs(spans, Events(by_kind | traffic), Texts(text), runs_with), eval_steps

    def _runs(
        self, spans: pl.DataFrame, events: Events, texts: Texts, runs_with: dict[type[Event], set[int]]
    ) -> Iterator[Run]:
        for index, names, *span in spans.select("run", "names", *RunSpan._fields).iter_rows():
            segment = self.splitter.segments[index]
            self._carry.pop(index, None)
            kinds = {KINDS[name] for name in names or ()} | {kind for kind, runs in runs_with.items() if index in runs}
            yield Run(
                segment, self._source_ids[segment.source], RunSpan(*span), events, kinds, texts, texts.rows_of(index)
            )


def _is_in_run() -> pl.Expr:
    """A segment may begin with other text, such as a report's, above the run's first line."""
    return pl.col("line_no") >= pl.col("first_line")


def _lines_of(records: pl.DataFrame) -> pl.DataFrame:
    return records.select(
        *("source_id", "line_no", "text"),
        run_id=only(_is_in_run(), pl.col("run_id")),
        logged_at=pl.col("at").cast(pl.Datetime("us")),
        level="level",
        process="process",
        has_mask="has_mask",
    ).filter(records["is_first"])


def _spans_of(records: pl.DataFrame) -> pl.DataFrame:
    """For each run, this chunk's part of its `RunSpan`. The last three columns are carried over to the next chunk."""
    at, process, is_core = pl.col("at"), pl.col("process"), pl.col("is_core")
    return records.group_by("run").agg(
        first_line=pl.col("first_line").first(),
        last_line=pl.col("line_no").max(),
        **bounds(only(_is_in_run(), at)),
        offset=pl.col("offset").drop_nulls().first(),
        level=only(is_core, pl.col("level").to_physical()).min(),
        has_whole_seconds=(is_core & ~pl.col("is_precise")).any(),
        processes=process.filter(~is_core).drop_nulls().unique(maintain_order=True).cast(pl.String),
        is_proven=pl.col("shows_terraform").any(),
        count=pl.len() + pl.col("count").first(),
        carried_at=pl.coalesce(at.drop_nulls().last(), pl.col("last_at").first()),
        zone=pl.coalesce(pl.col("offset").drop_nulls().last(), pl.col("zone").first()),
    )


def _events_of(records: pl.DataFrame, scan: Scan) -> pl.DataFrame:
    """The chunk's events with their places in their runs. A line that is torn or undecodable is an event too."""
    flaws = records.filter(pl.col("flaw").is_not_null()).select(
        *_PLACE, pl.col("process").cast(pl.String), event=pl.col("flaw"), is_proof=pl.lit(False)
    )
    events = records.select(*_PLACE, "message_row")[scan.events["row"]].hstack(scan.events.drop("row"))
    events = events.with_columns(scan.messages["process"].gather(events["message_row"])).drop("message_row")
    return pl.concat([events, flaws], how="diagonal")


def _without_times_of_notes(records: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Takes the time and the level off the lines that `etl record` adds, as its clock and zone may not be the log's.

    derive/length.py uses their times later, if the two clocks agree.
    """
    if (rows := events.filter(pl.col("event").is_in(_NOTES))["row"]).is_empty():
        return records
    is_logged = ~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(rows.implode())
    return records.with_columns(only(is_logged, pl.col(name)) for name in ("at", "offset", "is_precise", "level"))


def _with_fields(events: pl.DataFrame, kind: type[Event], chunks: Sequence[_Rows]) -> pl.DataFrame:
    """Events of one kind, with the fields that their chunks hold for them."""
    if not kind.schema:
        return events
    if len(chunks) == 1:
        return events.hstack(chunks[0].fields[kind][events["fields_row"]])
    fields = [rows.fields.get(kind, pl.DataFrame(schema=kind.schema)) for rows in chunks]
    offsets = pl.Series(accumulate(map(len, fields), initial=0), dtype=pl.UInt32)
    return events.hstack(pl.concat(fields, rechunk=True)[events["fields_row"] + offsets.gather(events["chunk"])])


def _with_module_above(exits: pl.DataFrame, steps: pl.DataFrame) -> pl.DataFrame:
    """From 0.4 to 0.8 `Exiting eval tree: V` lacks the module. An eval line right above has it: `root.net: eval:`."""
    above = steps.select("run", "module_path", seq=pl.col("seq") + 1)
    return exits.drop("module_path").join(above, on=["run", "seq"], how="left", maintain_order="left")


def _text_of(records: pl.DataFrame, messages: pl.DataFrame) -> pl.DataFrame:
    """The lines that the second pass may need as text: the console's, and what plugins write straight to stderr.

    Left out are the lines that were folded into the record above them, and the values of a plan's attributes.
    """
    is_relayed = ~records["is_core"] & ~records["is_console"] & records["level"].ne_missing("TRACE")
    is_raw = is_relayed & ~matching(messages["message"].gather(records["message_row"]), _PLUGIN_LOG, among=is_relayed)
    is_wanted = (records["is_console"] & ~records["is_folded"] & ~records["is_value"]) | is_raw
    found = records.select(*_PLACE, "prefix", "message_row").filter(is_wanted)
    return found.drop("message_row").hstack(messages.select("process", "message")[found["message_row"]])
