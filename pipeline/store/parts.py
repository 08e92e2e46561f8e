"""Parquet parts: how workers write them, and how they are read back."""

import io
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

_BUFFERED_ROWS = 150_000


class PartError(OSError):
    """A part could not be written. Unlike a fault in one input, this stops the ingest."""


def new_part_name() -> str:
    return f"{uuid.uuid4().hex[:20]}.parquet"


def scan_parts(parts: Sequence[Path]) -> pl.LazyFrame:
    return pl.scan_parquet(list(parts), glob=False, hive_partitioning=False)


def rows_in(part: Path) -> int:
    """Only the file's footer is read."""
    return int(scan_parts([part]).select(pl.len()).collect().item())


@dataclass(frozen=True)
class Part:
    table: str
    content: Path | bytes  # A worker on another machine hands back the bytes.

    def staged_in(self, folder: Path) -> Path:
        if isinstance(self.content, Path):
            return self.content
        path = folder / new_part_name()
        path.write_bytes(self.content)
        return path

    def read(self) -> pl.DataFrame:
        return pl.read_parquet(self.content, glob=False)


class PartWriter:
    """Collects frames by table, and writes a part whenever there are enough rows."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._buffers: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._parts: list[Part] = []

    def add(self, frames: Mapping[str, pl.DataFrame]) -> None:
        for table, frame in frames.items():
            self._buffers[table].append(frame)
            if sum(map(len, self._buffers[table])) >= _BUFFERED_ROWS:
                self._flush(table)

    def add_lines(self, lines: pl.DataFrame) -> None:
        """Lines are most of a store. pyarrow writes them in half of polars' time, as it leaves enum columns encoded."""
        import pyarrow
        from pyarrow import parquet

        if lines.is_empty():
            return
        enums = [name for name, dtype in lines.schema.items() if dtype == pl.Enum]
        lines = lines.with_columns(_with_used_values(lines["process"]))
        text = pyarrow.chunked_array(lines["text"])  # `to_arrow` would copy it.
        data = io.BytesIO()
        parquet.write_table(
            lines.drop("text").to_arrow().add_column(lines.get_column_index("text"), "text", text),
            data,
            row_group_size=_BUFFERED_ROWS,
            write_batch_size=8192,
            compression="zstd",
            compression_level=1,
            use_dictionary=enums,
            column_encoding=dict.fromkeys(("line_no", "logged_at"), "DELTA_BINARY_PACKED"),
            write_statistics=False,
            store_schema=False,  # Or polars would read the enumerations back as such.
        )
        self._keep(Part("lines", data.getvalue()))

    def close(self) -> list[Part]:
        for table in list(self._buffers):
            self._flush(table)
        return self._parts

    def _flush(self, table: str) -> None:
        frame = pl.concat(self._buffers.pop(table))
        if not frame.is_empty():
            data = io.BytesIO()
            frame.write_parquet(data, compression_level=1)
            self._keep(Part(table, data.getvalue()))

    def _keep(self, part: Part) -> None:
        try:
            self._parts.append(Part(part.table, part.staged_in(self._folder)) if self._folder else part)
        except OSError as error:
            raise PartError(*error.args) from error


def _with_used_values(column: pl.Series) -> pl.Series:
    """Drops the enum's values that no row has. They would get into the file, and may be from before masking."""
    return column.cast(pl.Enum(column.unique().drop_nulls().sort().cast(pl.String)))
