"""The lines that the second pass reads as text: tracebacks, graph dumps, and the rest of a message."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import polars as pl

from pipeline.scan.envelopes import UI


class TextLine(NamedTuple):
    """Where a line of text is. It is a console line, the rest of a log message, or a plugin's raw stderr."""

    seq: int
    line_no: int
    at: int | None
    process: str | None


class Texts:
    """The text of all the runs that are handed over together. It stays in polars, since most is never asked for."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame.select(TextLine._fields).rechunk()
        self._messages = frame["message"].rechunk()
        self.prefixes = frame["prefix"].rechunk()
        self._runs: list[int] = frame["run"].to_list()
        self.seqs: list[int] = frame["seq"].to_list()
        self.processes: list[str | None] = frame["process"].to_list()
        self.fences: list[int] = self.prefixes.str.contains("```", literal=True).arg_true().to_list()

    def rows_of(self, run: int) -> range:
        return range(bisect_left(self._runs, run), bisect_right(self._runs, run))

    def row(self, index: int) -> TextLine:
        return TextLine._make(self._frame.row(index))

    def messages(self, start: int, stop: int) -> list[str]:
        return self._messages.slice(start, stop - start).to_list() if stop > start else []


@dataclass(frozen=True)
class Stream:
    """Some lines of one run's text. `messages` has their words, and indexing gives the place of one."""

    messages: list[str]
    _rows: Sequence[int]
    _texts: Texts

    def __getitem__(self, index: int) -> TextLine:
        return self._texts.row(self._rows[index])

    def above(self, index: int, count: int) -> "Stream":
        wanted = slice(max(index - count, 0), index)
        return Stream(self.messages[wanted], self._rows[wanted], self._texts)

    def after(self, seq: int) -> "Stream":
        start = bisect_right(self._rows, seq, key=self._texts.seqs.__getitem__)
        return Stream(self.messages[start:], self._rows[start:], self._texts)

    @cached_property
    def lines(self) -> list[str]:
        """The messages without the space around them."""
        return list(map(str.strip, self.messages))

    @cached_property
    def processes(self) -> list[str | None]:
        processes = self._texts.processes
        return [processes[row] for row in self._rows]

    def by_process(self) -> list["Stream"]:
        """What each process printed. The -json stream counts as the console."""
        names = {None if name == UI else name for name in set(self.processes)}
        if len(names) <= 1:
            return [self]
        streams = []
        for name in names:
            is_own = list(map(({name} if name else {None, UI}).__contains__, self.processes))
            streams.append(
                Stream(list(compress(self.messages, is_own)), list(compress(self._rows, is_own)), self._texts)
            )
        return streams
