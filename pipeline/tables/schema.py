"""How a table is declared: name, grain, key, and each column with its type and meaning."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

TEXT = pl.String()
INTEGER = pl.Int64()
DOUBLE = pl.Float64()
BOOLEAN = pl.Boolean()
TIMESTAMP = pl.Datetime("us")
TEXT_LIST = pl.List(pl.String)
SQL_TYPES: dict[pl.DataType, str] = {
    TEXT: "VARCHAR",
    INTEGER: "BIGINT",
    DOUBLE: "DOUBLE",
    BOOLEAN: "BOOLEAN",
    TIMESTAMP: "TIMESTAMP",
    TEXT_LIST: "VARCHAR[]",
}

Row = Mapping[str, Any]  # By column name.


@dataclass(frozen=True)
class Column:
    name: str
    type: pl.DataType
    meaning: str
    values: tuple[str, ...] = ()  # Every value of an enumeration.


@dataclass(frozen=True)
class Table:
    name: str
    grain: str  # What one row is.
    key: tuple[str, ...]
    columns: tuple[Column, ...]
    is_internal: bool = False  # Read by views only, and free to change.

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema({column.name: column.type for column in self.columns})

    def frame(self, rows: Iterable[Row] = ()) -> pl.DataFrame:
        """Rows as a frame. A timestamp may be given in microseconds."""
        listed = list(rows)
        return pl.DataFrame([pl.Series(c.name, [row[c.name] for row in listed], c.type) for c in self.columns])

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Exactly this table's columns, in order. One that the frame lacks is null."""
        return frame.select(
            (pl.col(name) if name in frame.columns else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in self.schema.items()
        )


SOURCE_ID = Column("source_id", TEXT, "The source that the row comes from.")
RUN_ID = Column("run_id", TEXT, "The run that the row belongs to.")
WALK_ID = Column("walk_id", TEXT, "The walk that the row belongs to.")
