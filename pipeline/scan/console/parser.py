"""Finds the blocks in a chunk's console lines, and replaces the events of their single lines by each block's own."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from pipeline.scan import landmarks
from pipeline.scan.columns import column_of
from pipeline.scan.console import blocks, stream
from pipeline.scan.console.lines import Block, BlockEvent, Line, Lines
from pipeline.scan.events import Event
from pipeline.scan.messages import console

Fields = dict[type[Event], pl.DataFrame]
_OPENERS = [kind.__name__ for kind in blocks.READERS if kind is not console.TraceLine]
_HOLDS_VALUES = (console.DiffOpened, console.FlatDiffOpened, console.OutputsPlanned, console.HeredocOpened)


class _LocatedBlock(NamedTuple):
    first: Line
    block: Block
    read_to: int  # The furthest line of the source that was looked at to find its end.

    @property
    def last_line(self) -> int:
        return (self.block.below or [self.first])[-1].line_no


class ConsoleParser:
    """Finds the blocks of one chunk."""

    def __init__(self, records: pl.DataFrame, messages: pl.DataFrame) -> None:
        lines = _console_lines(records, messages)
        event, found = pl.col("event"), Lines(lines)
        is_opener = event.is_in(_OPENERS) | pl.col("json").is_not_null()
        is_opener |= (event == console.TraceLine.__name__) & pl.col("message").str.starts_with("panic: ")
        self._blocks: list[_LocatedBlock] = []
        done = 0
        for at in lines.select(is_opener.arg_true()).to_series():
            if at >= done:
                first, found.read_to = found[at], 0
                block = stream.record(found, at) if first.json else None
                if not (block and block.silenced) and first.kind in blocks.READERS:
                    block = blocks.READERS[first.kind](found, at)
                if block:
                    self._blocks.append(_LocatedBlock(first, block, found.read_to))
                    done = at + 1 + len(block.below)

    def last_gap(self, line_no: int) -> int:
        """The last line, up to this one, at which a chunk can be cut: no block above it depends on what follows."""
        limit = line_no
        for placed in sorted(self._blocks, key=lambda placed: -placed.first.line_no):
            top = placed.first.line_no - placed.first.is_below_corner
            if top <= line_no and (placed.last_line >= line_no or placed.read_to >= limit):
                line_no = top
        return line_no

    def applied(self, events: pl.DataFrame, fields: Fields) -> tuple[pl.DataFrame, Fields]:
        """Returns `events` and `fields` with the blocks' events added, and those of the lines inside blocks removed.

        `events` has a row for each record that matched a shape: its `row`, `event`, `is_proof` and row in `fields`.
        """
        rows, by_kind = [], defaultdict[type[Event], list[BlockEvent]](list)
        for first, block, _ in self._blocks:
            for found in block.events:
                fields_row = len(fields.get(found.kind, ())) + len(by_kind[found.kind])
                rows.append((first.row, found.kind.__name__, found.is_proof, fields_row))
                by_kind[found.kind].append(found)
        silenced = [line.row for placed in self._blocks for line in placed.block.silenced if line.event]
        if not (rows or silenced):
            return events, fields
        added = pl.DataFrame(rows, events.schema, orient="row").sort("row", maintain_order=True)
        more = {kind: _fields_frame(kind, found, fields.get(kind)) for kind, found in by_kind.items() if kind.schema}
        return events.filter(~pl.col("row").is_in(silenced)).merge_sorted(added, "row"), fields | more

    def values(self) -> list[int]:
        """The rows that only show a resource's or an output's value. They are not searched for stack traces."""
        return [line.row for first, block, _ in self._blocks if first.kind in _HOLDS_VALUES for line in block.below]


def _fields_frame(kind: type[Event], found: Sequence[BlockEvent], earlier: pl.DataFrame | None) -> pl.DataFrame:
    columns = [column_of(name, [one.fields.get(name) for one in found], dtype) for name, dtype in kind.schema.items()]
    frame = pl.DataFrame(columns).with_columns(pl.col(pl.Boolean).fill_null(False))
    return frame if earlier is None else pl.concat([earlier, frame], rechunk=True)


def _console_lines(records: pl.DataFrame, messages: pl.DataFrame) -> pl.DataFrame:
    is_console = messages["is_console"].gather(records["message_row"]) & ~records["is_folded"]
    names = ("source", "unit", "line_no", "prefix", "stamp", "is_boxed", "is_first", "json", "message_row")
    lines = records.select(names).with_row_index("row").filter(is_console)
    lines = lines.hstack(messages.select("message", "event", "is_proof")[lines["message_row"]])
    # Text copied from a log viewer may have each time on a line of its own. Such a line must not count as a blank one.
    is_only_time = (pl.col("message") == "") & pl.col("stamp").is_not_null() & pl.col("stamp").shift(-1).is_null()
    if lines["unit"].null_count() < lines.height:
        lines = lines.sort("source", "unit", maintain_order=True)
    json, writer = pl.when("is_first").then("json"), pl.col("writer")
    lines = lines.filter(~is_only_time).with_columns(
        writer=pl.struct("source", "unit").rle_id(),
        json=json,
        is_fence=pl.col("prefix").str.contains("```", literal=True).fill_null(False) | json.is_not_null(),
    )
    is_corner = pl.col("message").str.strip_chars_start().is_in(landmarks.TOP_CORNERS)
    return lines.with_columns(is_below_corner=(is_corner.shift() & (writer == writer.shift())).fill_null(False))
