"""Gives the rules a chunk's lines: where the message of each is written, and which lines below carry it on."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import polars as pl

from pipeline.scan import envelopes, folding, landmarks, wrappers
from pipeline.scan.secrets.escapes import lines_of_string, substituted
from pipeline.scan.secrets.text import BLOCK_LINES, Span, Text, end_of

COLUMNS = ("source", "text", "unit", "process", "opening", "prefix", "head", "relay")  # Of `reading.Reading`.

_COLOUR, _BAR, _PROGRESS = re.compile(wrappers.COLOUR), re.compile(folding.BAR), re.compile(landmarks.PROGRESS)
_PLUGIN_ENVELOPE, _PROVISIONER = re.compile(envelopes.PLUGIN_ENVELOPE), re.compile(landmarks.PROVISIONER)
_IN_STRING = re.compile(r'(?:[^"\\]++|\\.)*+')
_BANNER = re.compile("(?:Terraform|OpenTofu) version: ")
_MARKUP_CHARS = 8  # How much that is no part of the reading, such as `**` or `TF_LOG: `, may stand before one.
# Whatever was left open above these lines, they are Terraform's or Go's own, and answers depend on them.
_OWN_WORDS = re.compile(
    r"[╷╵]|(?:Error|Warning): |Error (?:applying|refreshing|running)|\d+ errors?(?:\(s\))? occurred|panic: "
    r"|fatal error: |goroutine \d+ |Stack trace from|!!!!!|Plan: |(?:Apply|Destroy) complete!"
    r"|(?:Terraform|OpenTofu) v\d|(?:\$ |\+ )?(?:terraform|tofu|terragrunt) (?:init|plan|apply|destroy)"
)


class _Line(NamedTuple):
    row: int
    whole: Text
    message: Text  # If that is in a string, as in a JSON record, its first line. Else the whole line.
    source: int
    unit: str | None
    writer: str | None  # A process, or a provisioner.
    is_new: bool  # It starts a message, where a line of a plugin's dump carries one on.
    is_in_bars: bool  # hclog sets off a value with line breaks as `  | line`.


class Reader:
    def __init__(self, lines: pl.DataFrame) -> None:
        self._lines = lines.select(COLUMNS)
        self._read: dict[int, _Line] = {}

    def texts(self, row: int) -> list[Text]:
        """A line to search. If its message is in a string, that too, since the next lines may carry it on."""
        line = self._line(row)
        return [self._linked(line)] if line.message is line.whole else [line.whole, self._linked(line)]

    def _linked(self, line: _Line) -> Text:
        return line.message._replace(below=partial(self._below, line.row), after=partial(self._after, line.row))

    def _following(self, row: int) -> Iterator[_Line]:
        source = self._line(row).source
        for line in map(self._line, range(row + 1, min(row + 1 + BLOCK_LINES, self._lines.height))):
            # A big file may be cut at a banner, and its pieces read apart.
            if line.source != source or _BANNER.match(line.message.value, line.message.start):
                return
            yield line

    def _after(self, row: int) -> Iterator[Text]:
        return (line.message for line in self._following(row))

    def _below(self, row: int) -> Iterator[Text]:
        """Core's, other plugins' and the console's lines may fall in between, and are passed over."""
        first = self._line(row)
        writer = first.writer
        for line in self._following(row):
            text = line.message
            if not line.is_in_bars and (first.is_in_bars or _OWN_WORDS.match(text.value, text.start)):
                return
            if text.value.lstrip().startswith("```"):  # A snippet in a report ends, whatever it left out.
                return
            if line.unit != first.unit or _PROGRESS.match(text.value, text.start):
                continue
            writer = writer if line.writer is None else line.writer
            if writer == first.writer or first.writer is line.writer is None:
                if line.is_new:
                    return
                yield self._linked(line)

    def _line(self, row: int) -> _Line:
        if row not in self._read:
            self._read[row] = _located(row, *self._lines.row(row))
        return self._read[row]


def _located(
    row: int, source: int, written: str, unit: str | None, writer: str | None, opening: str | None, *parts: str | None
) -> _Line:
    """`parts` stand before the message, in this order. Some are only implied, as a JSON record's head is."""
    message = whole = substituted(Text(written, partial(Span, row)), _COLOUR, wrappers.without_colours)
    at = 0
    if opening and (found := whole.value.find(opening)) >= 0:
        at = found + len(opening)
        if '"' in opening[-len('"TF_LOG: ') :]:
            message, at = next(lines_of_string(whole, at, end_of(_IN_STRING, whole.value, at))), 0
    for part in filter(None, parts):
        if (found := message.value.find(part.rstrip(), at, at + len(part) + _MARKUP_CHARS)) >= 0:
            at = min(found + len(part), len(message.value))
    bar = _BAR.match(message.value[at:]) if writer is None else None
    at += bar.end() if bar else 0
    if writer is None and (provisioner := _PROVISIONER.match(message.value, at)):
        writer, at = provisioner[0], provisioner.end()
    start = end_of(_PLUGIN_ENVELOPE, message.value, at)
    is_new = writer is not None and (start > at or writer == envelopes.CORE or "tf_req_id" in whole.value)
    said = message._replace(start=start)
    return _Line(row, said if message is whole else whole, said, source, unit, writer, is_new, bar is not None)
