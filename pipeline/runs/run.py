"""A run as the second pass sees it: its events by class, and the text that has no events.

  run.of(PluginExited)      all such events, in line order
  run.first(Banner)         the first, or None
  run.continuation(event)   the lines below an event that belong to it, such as a graph dump

Events are ordered by `seq`, the position of their record in the run, and never by time: clocks tie, and step back.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat
from typing import Any, NamedTuple

import polars as pl

from pipeline.runs.segments import Segment
from pipeline.runs.texts import Stream, Texts
from pipeline.scan.events import PLACE, SEQ, E, Event, Undecodable
from pipeline.scan.messages.console import TraceLine

NEVER = 1 << 62  # A `seq` beyond any record's.


class RunSpan(NamedTuple):
    """Facts about all of a run's records, whether or not they are events."""

    last_line: int
    first_at: int | None  # Microseconds. It may have no date: see clocks.py.
    last_at: int | None
    first_timed_line: int | None
    last_timed_line: int | None
    stamp_ms: float | None  # The resolution of the CI system's clock, if the run goes by that. Otherwise None.
    offset: int | None  # Minutes from UTC.
    level: int | None  # The most verbose level that Terraform itself logged at, as an index into LEVELS.
    has_whole_seconds: bool  # Terraform's own lines have no fractions of a second, as up to 0.14.
    processes: list[str]  # The other writers of its lines: plugins, mostly.
    is_proven: bool  # It has a line that only Terraform or a provider can have written.

    @property
    def clock(self) -> str | None:
        return None if self.first_at is None else "ci" if self.stamp_ms else "log"

    @property
    def step_ms(self) -> float | None:
        return None if self.first_at is None else self.stamp_ms or (1000.0 if self.has_whole_seconds else 1.0)


@dataclass
class Run:
    segment: Segment
    source_id: str
    span: RunSpan
    _events: "Events"
    _kinds: set[type[Event]]  # The classes of the events that it has.
    _text: Texts
    _rows: range  # This run's part of `_text`.
    _dropped: Sequence[range] = ()  # See `without_logged`.
    _is_untimed: bool = False
    _read: dict[type[Event], list[Any]] = field(default_factory=dict)  # The events that were asked for so far.

    def id(self, letter: str, line_no: int | None) -> str:
        return f"{self.source_id}-{letter}{line_no}"

    @cached_property
    def run_id(self) -> str:
        return self.id("r", self.segment.first_line)

    def has(self, *kinds: type[Event]) -> bool:
        return not self._kinds.isdisjoint(kinds) and (not self._dropped or self.first(*kinds) is not None)

    def of(self, *kinds: type[E]) -> list[E]:
        """The events of these kinds, in line order."""
        if self._kinds.isdisjoint(kinds):
            return []
        if len(kinds) == 1:
            return self._of_kind(kinds[0])
        return sorted(chain.from_iterable(self._of_kind(kind) for kind in kinds if kind in self._kinds), key=SEQ)

    def first(self, *kinds: type[E]) -> E | None:
        if self._kinds.isdisjoint(kinds):
            return None
        firsts = [events[0] for kind in kinds if kind in self._kinds and (events := self._of_kind(kind))]
        return min(firsts, key=SEQ, default=None)

    def _of_kind(self, kind: type[E]) -> list[E]:
        if kind not in self._read:
            events = self._read[kind] = self._events.of(self.segment.index, kind)
            for dropped in self._dropped if kind not in (TraceLine, Undecodable) else ():
                first, stop = bisect_left(events, dropped.start, key=SEQ), bisect_left(events, dropped.stop, key=SEQ)
                events[first:stop] = [event for event in events[first:stop] if event.process is None]
            for event in events if self._is_untimed else ():
                event.at = event.is_precise = None
        return self._read[kind]

    def without_end(self) -> "Run":
        return self if self.span.last_at is None else replace(self, span=self.span._replace(last_at=None))

    def without_events(self) -> "Run":
        return replace(self, _kinds=set(), _read={})

    def lasting_until(self, at: int) -> "Run":
        return replace(self, span=self.span._replace(last_at=at))

    def without_times(self) -> "Run":
        """The same run, of which only the start is known."""
        return replace(self.without_end(), _is_untimed=True, _read={})

    def without_logged(self, ranges: Sequence[range]) -> "Run":
        """The same run, without the log's events in these ranges of records, which are copies of others.

        The console's events in those ranges stay, and so do tracebacks, whose copies are merged instead.
        """
        return replace(self, _dropped=ranges, _read={})

    def text(self, start: int, before: int = 0, limit: int | None = None) -> Stream:
        """Text from record `start` on, with up to `before` earlier lines."""
        first = bisect_left(self._text.seqs, start, self._rows.start, self._rows.stop)
        stop = self._rows.stop if limit is None else min(first + limit, self._rows.stop)
        rows = range(max(first - before, self._rows.start), stop)
        return Stream(self._text.messages(rows.start, rows.stop), rows, self._text)

    @cached_property
    def fences(self) -> list[int]:
        """The records at which a Markdown fence opens or closes."""
        rows = self._text.fences
        own = rows[bisect_left(rows, self._rows.start) : bisect_left(rows, self._rows.stop)]
        return [self._text.seqs[row] for row in own]

    def prefix_of(self, event: Event) -> str:
        """What a CI system or a wrapper put in front of a console line, such as Terragrunt's `[vpc] tofu: `."""
        row = bisect_left(self._text.seqs, event.seq, self._rows.start, self._rows.stop)
        return (row < self._rows.stop and self._text.prefixes[row]) or ""

    def continuation(self, event: Event) -> list[str]:
        """The lines right below an event that have no time or level in front, and so may be the rest of its message."""
        texts = self._text
        first = stop = bisect_left(texts.seqs, event.seq + 1, self._rows.start, self._rows.stop)
        while stop < self._rows.stop and texts.seqs[stop] == event.seq + 1 + stop - first and not texts.processes[stop]:
            stop += 1
        return texts.messages(first, stop)


def between(events: list[E], start: int, stop: int) -> list[E]:
    """Those from record `start` on, and before `stop`."""
    return events[bisect_left(events, start, key=SEQ) : bisect_left(events, stop, key=SEQ)]


class Events:
    """The events of all the runs that are handed over together.

    They stay in polars until some run asks for their class, since making objects is slow and many are never needed.
    """

    def __init__(self, frames: Mapping[type[Event], pl.DataFrame]) -> None:
        self._frames = dict(frames)
        self._lists: dict[type[Event], tuple[list[int], list[Any]]] = {}  # With the run of each.

    def of(self, run: int, kind: type[E]) -> list[E]:
        if kind not in self._lists:
            frame = self._frames.pop(kind)
            columns: list[Iterable[Any]] = [_values(frame[name]) for name in (*PLACE, *kind.schema)]
            self._lists[kind] = frame["run"].to_list(), list(map(kind, *columns))
        runs, events = self._lists[kind]
        return events[bisect_left(runs, run) : bisect_right(runs, run)]


def _values(column: pl.Series) -> Iterable[object]:
    return repeat(None, len(column)) if column.null_count() == len(column) else column.to_list()
