"""Turns a chunk's rows into `Text`s for the rules: finds where each message starts, and which lines continue it."""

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
_MARKUP_CHARS = 8  # The most characters of markup, such as `**` or `TF_LOG: `, before each part of a line.
# Lines of Terraform's or Go's own, such as `Error: ` and `panic: `. A value that was never closed ends above them,
# since masking them would change which runs, errors and crashes are found.
_ENDS_ANY_VALUE = re.compile(
    r"[╷╵]|(?:Error|Warning): |Error (?:applying|refreshing|running)|\d+ errors?(?:\(s\))? occurred|panic: "
    r"|fatal error: |goroutine \d+ |Stack trace from|!!!!!|Plan: |(?:Apply|Destroy) complete!"
    r"|(?:Terraform|OpenTofu) v\d|(?:\$ |\+ )?(?:terraform|tofu|terragrunt) (?:init|plan|apply|destroy)"
)


class _Line(NamedTuple):
    row: int
    whole: Text
    message: Text  # The whole line; or, if the message is in a string as in a JSON record, that string's first line.
    source: int
    unit: str | None
    writer: str | None  # A process, or a provisioner.
    starts_message: bool  # False for a line that continues the message above, as in a plugin's HTTP dump.
    is_in_bars: bool  # hclog sets off a value with line breaks as `  | line`.


class Reader:
    def __init__(self, lines: pl.DataFrame) -> None:
        self._lines = lines.select(COLUMNS)
        self._read: dict[int, _Line] = {}

    def texts(self, row: int) -> list[Text]:
        """The texts to search for a row: its line, and also its message if that is in a string, as in a JSON record."""
        line = self._line(row)
        return (
            [self._with_next_lines(line)] if line.message is line.whole else [line.whole, self._with_next_lines(line)]
        )

    def _with_next_lines(self, line: _Line) -> Text:
        return line.message._replace(below=partial(self._below, line.row), after=partial(self._after, line.row))

    def _following(self, row: int) -> Iterator[_Line]:
        source = self._line(row).source
        for line in map(self._line, range(row + 1, min(row + 1 + BLOCK_LINES, self._lines.height))):
            # A big file may be cut at a version banner and its pieces read separately, so no value runs past one.
            if line.source != source or _BANNER.match(line.message.value, line.message.start):
                return
            yield line

    def _after(self, row: int) -> Iterator[Text]:
        return (line.message for line in self._following(row))

    def _below(self, row: int) -> Iterator[Text]:
        """The lines that continue this row's message. Other writers' lines may lie between them, and are skipped."""
        first = self._line(row)
        writer = first.writer
        for line in self._following(row):
            text = line.message
            if not line.is_in_bars and (first.is_in_bars or _ENDS_ANY_VALUE.match(text.value, text.start)):
                return
            if text.value.lstrip().startswith("```"):  # The end of a code fence ends any value in it.
                return
            if line.unit != first.unit or _PROGRESS.match(text.value, text.start):
                continue
            writer = writer if line.writer is None else line.writer
            if writer == first.writer or first.writer is line.writer is None:
                if line.starts_message:
                    return
                yield self._with_next_lines(line)

    def _line(self, row: int) -> _Line:
        if row not in self._read:
            self._read[row] = _locate_message(row, *self._lines.row(row))
        return self._read[row]


def _locate_message(
    row: int, source: int, written: str, unit: str | None, writer: str | None, opening: str | None, *parts: str | None
) -> _Line:
    """Finds where the row's message starts, and who wrote it.

    `parts` are the prefix, head and relay before it. One may be missing from the text, as a JSON record's head is.
    """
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
    starts_message = writer is not None and (start > at or writer == envelopes.CORE or "tf_req_id" in whole.value)
    said = message._replace(start=start)
    return _Line(row, said if message is whole else whole, said, source, unit, writer, starts_message, bar is not None)
