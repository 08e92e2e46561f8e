"""Picks out the few events that bear on where a run begins."""

from collections.abc import Iterator
from functools import cache, reduce
from operator import or_
from typing import Any

import polars as pl

from pipeline.runs.clocks import HOUR
from pipeline.runs.reports import REPORT_CUES
from pipeline.scan.events import Event
from pipeline.scan.messages import backend, banner, console, recorder, report
from pipeline.scan.scanner import Scan


class Logged(Event):
    """Any other log line that proves Terraform at work."""


class Shown(Event):
    """A progress line."""


class RefreshShown(Event):
    """A progress line that only the first half of a command prints."""


class Mentioned(Event):
    """Any other console line that proves Terraform at work."""


_AS_THEY_ARE = (
    *(banner.Banner, banner.Preamble, banner.CliArgs, banner.HomeDetected, banner.Shutdown, console.StreamOpened),
    *(console.InitStarted, console.InitFinished, console.PlanShown, console.Planned, console.PlanFinished),
    *(console.Finished, console.ErrorShown, console.CrashAnnounced, console.TraceAnnounced, console.TraceLine),
    *(
        console.TestShown,
        console.Tested,
        console.Validated,
        banner.CommandRun,
        report.CommandTyped,
        report.CommandNamed,
    ),
    *(report.CommentStarted, report.StderrQuoted, report.QuoteEnded, report.Killed, *REPORT_CUES),
    *(backend.LockAwaited, console.OutputsPlanned, console.RemoteRunStarted, console.DetailQuoted),
    *(recorder.RecordingBegan, recorder.OverlapNoted, recorder.InvocationStarted),
    *(recorder.StillRunning, recorder.InvocationExited),
)
_PARTS_OF_A_BOX = (console.ErrorShown, console.DetailQuoted, console.TraceLine)
_STREAKS = (Logged, Shown, RefreshShown, console.TraceLine)  # Only the first and last of each streak matter.
_KINDS = {kind.__name__: kind for kind in (*_AS_THEY_ARE, *_STREAKS, Mentioned)}
_CUE = pl.Enum(sorted(_KINDS))


def cues_in(scan: Scan) -> Iterator[tuple[int, Event]]:
    """Each cue with its lane, in line order. `at` is as written, and null without an envelope."""

    @cache
    def fields(kind: type[Event]) -> list[tuple[Any, ...]]:
        return scan.fields[kind].rows()

    for lane, row, line_no, at, name, fields_row in _found(scan).iter_rows():
        kind = _KINDS[name]
        yield lane, kind(row, line_no, at, None, None, *(fields(kind)[fields_row] if kind.schema else ()))


def _is_one_of(*kinds: type[Event]) -> pl.Expr:
    return pl.col("event").is_in([kind.__name__ for kind in kinds])


def _cue(kind: type[Event]) -> pl.Expr:
    return pl.lit(kind.__name__, _CUE)


def _found(scan: Scan) -> pl.DataFrame:
    event, columns = pl.col("event"), ("lane", "line_no", "at", "is_boxed", "message_row")
    places = scan.events.hstack(scan.records.select(columns)[scan.events["row"]])
    places = places.with_columns(scan.messages["is_console"].gather(places["message_row"]))
    # A box that has lost its headline may still advise a command, or quote another run's output.
    is_quoted = pl.col("is_boxed") & ~_is_one_of(*_PARTS_OF_A_BOX)
    places = places.with_columns(
        event=pl.when(_is_one_of(*_AS_THEY_ARE) & ~is_quoted)
        .then(event.cast(pl.String).cast(_CUE, strict=False))
        .when(~pl.col("is_proof"))
        .then(None)
        .when(~pl.col("is_console"))
        .then(_cue(Logged))
        .when(is_quoted | ~_is_one_of(console.ProgressStarted, console.ProgressContinued, console.ProgressEnded))
        .then(_cue(Mentioned))
        .when(_is_one_of(console.ProgressStarted) & pl.col("fields_row").is_in(_refreshes(scan)))
        .then(_cue(RefreshShown))
        .otherwise(_cue(Shown))
    )
    is_telltale = scan.messages["is_telltale"].gather(scan.records["message_row"])
    spoken = scan.records.select(columns).with_row_index("row").filter(is_telltale).with_columns(event=_cue(Logged))
    found = pl.concat([_ends_of_streaks(places.drop_nulls("event")), _ends_of_streaks(spoken)], how="diagonal")
    return found.sort("row", maintain_order=True).select("lane", "row", "line_no", "at", "event", "fields_row")


def _refreshes(scan: Scan) -> list[int]:
    """Rows of ProgressStarted. Up to 0.12 a data source also says "Refreshing" in the middle of an apply."""
    if (started := scan.fields.get(console.ProgressStarted)) is None:
        return []
    return (
        (started["verb"].str.contains("^[Rr]efresh") & ~started["address"].str.contains(r"\bdata\."))
        .arg_true()
        .to_list()
    )


def _ends_of_streaks(cues: pl.DataFrame) -> pl.DataFrame:
    key = [cues["lane"], cues["event"].to_physical(), cues["at"] // HOUR]
    starts = reduce(or_, (part.ne_missing(part.shift()) for part in key))
    return cues.filter(starts | starts.shift(-1, fill_value=True) | ~_is_one_of(*_STREAKS))
