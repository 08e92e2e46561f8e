"""The first pass: all that can be done to a line without knowing its run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from pipeline.parse import envelopes, secrets, shapes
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
        """Numbered, with secrets masked."""
        text = pl.read_lines(b"".join(self.blocks), name="text").rechunk()
        counts = [block.count(b"\n") for block in self.blocks[:-1]]
        sizes = pl.DataFrame({"count": [*counts, text.height - sum(counts)]}).with_row_index("source")
        numbers = sizes.select("source", line_no=pl.int_ranges(self.first_line, self.first_line + pl.col("count")))
        return secrets.mask(numbers.explode("line_no").hstack(text)).slice(self.context_lines)


def chunks_of(blocks: Iterable[bytes], first_line: int = 1) -> Iterator[Chunk]:
    """The blocks of one source. Each chunk repeats the end of the last, as a private key may straddle the cut."""
    line_no, context = first_line, b""
    for block in blocks:
        context_lines = context.count(b"\n")
        yield Chunk([context + block], line_no - context_lines, context_lines)
        line_no += block.count(b"\n")
        context = _last_lines(context + _last_lines(block))


def _last_lines(block: bytes) -> bytes:
    start = len(block) - 1
    for _ in range(secrets.BLOCK_LINES):
        if (start := block.rfind(b"\n", 0, start)) < 0:
            break
    return block[start + 1 :]


@dataclass(frozen=True)
class Scan:
    records: pl.DataFrame
    events: pl.DataFrame  # `row` points into `records`.


def scan(chunk: Chunk) -> Scan:
    records = envelopes.split(chunk.lines()).with_row_index("row")
    process = pl.col("process")
    is_undecodable = pl.col("is_first") & pl.col("text").str.contains("\ufffd", literal=True)
    records = records.with_columns(
        flaw=pl.coalesce(only(is_undecodable, pl.lit("undecodable")), "flaw"),
        is_console=process.is_null() | (process == UI),
        is_core=process.eq_missing(CORE),
    ).rechunk()
    messages, is_core, is_console = records["message"], records["is_core"], records["is_console"]
    events = [
        shapes.match(messages, is_core, CORE_SHAPES),
        shapes.match(messages, ~is_core & ~is_console, PLUGIN_SHAPES),
        shapes.match(messages, is_console, CONSOLE_SHAPES),
    ]
    return Scan(records, pl.concat(events).sort("row"))
