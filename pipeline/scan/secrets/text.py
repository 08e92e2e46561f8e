"""What a rule is given, and what it gives back."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

MASK = "[masked]"
# A value is followed for at most this many lines, so a chunk needs this much of the one before.
BLOCK_LINES = 200

# Where a record's own fields start. They hold its ids and times, so no value runs on into them.
FIELDS = (
    r"(?:: timestamp| (?:timestamp|(?:tf_|@[a-z]|net\.peer|rpc\.[ms]|aws\.(?:operation|service|region|sdk)"
    r"|http\.(?:re[qs]|status|method|url|duration|user_agent|flavor))[\w.]{0,80}))="
)


class Span(NamedTuple):
    """Characters of a line as it is written."""

    row: int
    start: int
    end: int
    is_plain: bool = False  # They are only words or a small number, which not every rule masks.


class Text(NamedTuple):
    """A line, or a piece of one, as it reads."""

    value: str
    span: Callable[[int, int], Span]  # Where these characters of `value` are written.
    start: int = 0  # Of what the line says, past any prefix and envelope.
    below: Callable[[], Iterable[Text]] = tuple  # The further lines of the same message.
    after: Callable[[], Iterable[Text]] = tuple  # The lines that follow, whoever wrote them.

    @property
    def said(self) -> str:
        return self.value[self.start :]

    @property
    def indent(self) -> int:
        """The column of the first word, past any sign of a diff or a YAML list."""
        return end_of(_INDENT, self.value, self.start) - self.start

    def nested(self) -> Iterator[Text]:
        """The lines below, for as long as they are indented further."""
        indent = self.indent
        for line in self.below():
            if line.said.strip():
                if line.indent <= indent:
                    return
                yield line


@dataclass(frozen=True)
class Rule:
    # Found by polars in every line where the rule finds something, however it is escaped. With none, the rule is tried
    # on the lines that have a made-up word. Count no repeats in it: joined with the others, that is many times slower.
    cue: str | None
    find: Callable[[Text], Iterable[Span]]


_INDENT = re.compile(r"[ \t]*(?:[+~-] +)?")


def end_of(pattern: re.Pattern[str], value: str, at: int) -> int:
    """Where a pattern that is expected at `at` ends, or `at` if it is not there."""
    found = pattern.match(value, at)
    return found.end() if found else at
