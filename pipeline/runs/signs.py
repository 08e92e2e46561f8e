"""Picks out the "signs": the few events that can show where a run begins or ends.

  Terraform version: 1.7.4            a banner
  $ terraform apply                   a command line
  Apply complete! Resources: ...      a command's closing line

boundaries.py reads signs in a Python loop, so they must be few. Any other line that only Terraform can print matters
just as a sign that it is running. Those lines are reduced to the four classes below, and of a series of log or progress
lines only the first and last are kept.
"""

from collections.abc import Iterator
from functools import cache, reduce
from operator import or_
from typing import Any

import polars as pl

from pipeline.runs.clocks import HOUR
from pipeline.runs.reports import REPORT_SIGNS
from pipeline.scan.events import Event
from pipeline.scan.messages import backend, banner, console, recorder, report
from pipeline.scan.scanner import Scan


class LogSeen(Event):
    """Any other log line that only Terraform or a provider can have written."""


class ProgressSeen(Event):
    """A progress line: `acme_disk.a: Creating...`."""


class RefreshSeen(Event):
    """`acme_disk.a: Refreshing state...`, which a command prints only before its plan."""


class ConsoleSeen(Event):
    """Any other console line that only Terraform can have printed."""


# The events that are signs as they are.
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
    *(report.CommentStarted, report.StderrQuoted, report.QuoteEnded, report.Killed, *REPORT_SIGNS),
    *(backend.LockAwaited, console.OutputsPlanned, console.RemoteRunStarted),
    *(console.DetailQuoted, console.ErrorListed),
    *(recorder.RecordingBegan, recorder.OverlapNoted, recorder.InvocationStarted),
    *(recorder.StillRunning, recorder.InvocationExited),
)
# The only signs that count within a box.
_PARTS_OF_A_BOX = (console.ErrorShown, console.DetailQuoted, console.TraceLine)
# Of a streak of equal signs of these classes, only the first and the last matter.
_STREAKS = (LogSeen, ProgressSeen, RefreshSeen, console.TraceLine)
_KINDS = {kind.__name__: kind for kind in (*_AS_THEY_ARE, *_STREAKS, ConsoleSeen)}
_SIGN = pl.Enum(sorted(_KINDS))


def signs_in(scan: Scan) -> Iterator[tuple[int, Event]]:
    """Each sign with the index of its unit, in line order. Its `at` is as written, and None outside a log."""

    @cache
    def fields(kind: type[Event]) -> list[tuple[Any, ...]]:
        return scan.fields[kind].rows()

    for unit_index, row, line_no, at, name, fields_row in _found(scan).iter_rows():
        kind = _KINDS[name]
        yield unit_index, kind(row, line_no, at, None, None, *(fields(kind)[fields_row] if kind.schema else ()))


def _is_one_of(*kinds: type[Event]) -> pl.Expr:
    return pl.col("event").is_in([kind.__name__ for kind in kinds])


def _sign(kind: type[Event]) -> pl.Expr:
    return pl.lit(kind.__name__, _SIGN)


def _found(scan: Scan) -> pl.DataFrame:
    event, columns = pl.col("event"), ("unit_index", "line_no", "at", "is_boxed", "message_row")
    places = scan.events.hstack(scan.records.select(columns)[scan.events["row"]])
    places = places.with_columns(scan.messages["is_console"].gather(places["message_row"]))
    # An error box may advise a command, or quote another run's output. The console parser drops such lines, except from
    # a box whose `Error:` line was not pasted.
    is_quoted = pl.col("is_boxed") & ~_is_one_of(*_PARTS_OF_A_BOX)
    places = places.with_columns(
        event=pl.when(_is_one_of(*_AS_THEY_ARE) & ~is_quoted)
        .then(event.cast(pl.String).cast(_SIGN, strict=False))
        .when(~pl.col("is_proof"))
        .then(None)
        .when(~pl.col("is_console"))
        .then(_sign(LogSeen))
        .when(is_quoted | ~_is_one_of(console.ProgressStarted, console.ProgressContinued, console.ProgressEnded))
        .then(_sign(ConsoleSeen))
        .when(_is_one_of(console.ProgressStarted) & pl.col("fields_row").is_in(_refreshes(scan)))
        .then(_sign(RefreshSeen))
        .otherwise(_sign(ProgressSeen))
    )
    # A line from a provider, its SDK or the -json stream shows that Terraform is running, whatever it says.
    shows_terraform = scan.messages["shows_terraform"].gather(scan.records["message_row"])
    by_writer = (
        scan.records.select(columns).with_row_index("row").filter(shows_terraform).with_columns(event=_sign(LogSeen))
    )
    found = pl.concat([_ends_of_streaks(places.drop_nulls("event")), _ends_of_streaks(by_writer)], how="diagonal")
    return found.sort("row", maintain_order=True).select("unit_index", "row", "line_no", "at", "event", "fields_row")


def _refreshes(scan: Scan) -> list[int]:
    """The rows of ProgressStarted that refresh a resource.

    Data sources do not count: up to 0.12 they also print `Refreshing state...` in the middle of an apply.
    """
    if (started := scan.fields.get(console.ProgressStarted)) is None:
        return []
    return (
        (started["verb"].str.contains("^[Rr]efresh") & ~started["address"].str.contains(r"\bdata\."))
        .arg_true()
        .to_list()
    )


def _ends_of_streaks(signs: pl.DataFrame) -> pl.DataFrame:
    """Drops the inner signs of each streak. A streak also ends with the hour, so that a long silence stays visible."""
    key = [signs["unit_index"], signs["event"].to_physical(), signs["at"] // HOUR]
    starts = reduce(or_, (part.ne_missing(part.shift()) for part in key))
    return signs.filter(starts | starts.shift(-1, fill_value=True) | ~_is_one_of(*_STREAKS))
