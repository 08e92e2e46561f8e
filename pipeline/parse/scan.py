"""The first pass: all that can be done to a line without knowing its run."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pipeline.parse import envelopes, secrets, shapes, wrappers
from pipeline.parse.columns import only
from pipeline.parse.envelopes import CORE, UI
from pipeline.parse.messages import CONSOLE_SHAPES, CORE_SHAPES, PLUGIN_SHAPES


@dataclass(frozen=True)
class Chunk:
    """Whole lines of one or more sources."""

    blocks: Sequence[bytes]  # One for each source, numbered from 0.
    first_line: int = 1
    context_lines: int = 0  # Leading lines that belong to the chunk before, and only inform masking.

    def lines(self) -> pl.DataFrame:
        counts = pl.DataFrame({"count": [block.count(b"\n") for block in self.blocks]}).with_row_index("source")
        numbers = counts.select("source", line_no=pl.int_ranges(self.first_line, self.first_line + pl.col("count")))
        return numbers.explode("line_no").hstack(pl.read_lines(b"".join(self.blocks), name="text"))


@dataclass(frozen=True)
class Scan:
    records: pl.DataFrame
    events: pl.DataFrame  # `row` points into `records`.


def scan(chunk: Chunk) -> Scan:
    lines = secrets.mask(chunk.lines()).slice(chunk.context_lines)
    records = envelopes.split(wrappers.peel(lines)).with_row_index("row")
    process, message = pl.col("process"), pl.col("message")
    records = records.with_columns(
        flaw=pl.coalesce(
            only(pl.col("is_first") & pl.col("text").str.contains("\ufffd", literal=True), pl.lit("undecodable")),
            "flaw",
        ),
        is_console=process.is_null() | (process == UI),
        is_core=process.eq_missing(CORE),
    )

    def matches(rows: pl.Expr, known: Sequence[shapes.Shape]) -> pl.DataFrame:
        return shapes.match(records.select("row", message).filter(records.select(rows).to_series()), known)

    events = [
        matches(pl.col("is_core"), CORE_SHAPES),
        matches(~pl.col("is_core") & ~pl.col("is_console"), PLUGIN_SHAPES),
        matches(pl.col("is_console"), CONSOLE_SHAPES),
    ]
    return Scan(records.rechunk(), pl.concat(events).sort("row"))
