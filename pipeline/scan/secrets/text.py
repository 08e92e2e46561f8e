"""The types that all masking rules share: a `Rule` is given a `Text`, and returns the `Span`s to mask."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

MASK = "[masked]"
# A value is followed for at most this many lines, so a chunk needs this much of the one before.
BLOCK_LINES = 200

# Where a log record's own fields start: ` tf_req_id=`, ` @module=`, `: timestamp=`. They hold its ids and times, which
# must not be masked, so every value ends there.
FIELDS = (
    r"(?:: timestamp| (?:timestamp|(?:tf_|@[a-z]|net\.peer|rpc\.[ms]|aws\.(?:operation|service|region|sdk)"
    r"|http\.(?:re[qs]|status|method|url|duration|user_agent|flavor))[\w.]{0,80}))="
)


class Span(NamedTuple):
    """A range of characters in an original line, with its escapes and colour codes still in it."""

    row: int
    start: int
    end: int
    is_plain: bool = False  # The value is only words or a small number, such as `required`. Some rules keep those.


class Text(NamedTuple):
    """A line, or a piece of one, with its colour codes dropped and perhaps some of its escapes undone."""

    value: str
    span: Callable[[int, int], Span]  # Maps a range of `value` back to the original line.
    start: int = 0  # Where the message starts in `value`, past any prefix, time and level.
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
    # A cheap pattern that must match every line in which `find` would find something, however the line is escaped. With
    # None, the rule runs on the lines that have a word which looks generated or like a password. Avoid counted repeats
    # such as `{16}`: the cues are joined into one pattern, which those make many times slower.
    cue: str | None
    find: Callable[[Text], Iterable[Span]]


_INDENT = re.compile(r"[ \t]*(?:[+~-] +)?")


def end_of(pattern: re.Pattern[str], value: str, at: int) -> int:
    """Where a pattern that is expected at `at` ends, or `at` if it is not there."""
    found = pattern.match(value, at)
    return found.end() if found else at
