"""Asks the queries in sql/replies/. Each result has a type, which names the query's columns."""

from functools import cache
from typing import TypeVar, cast

from duckdb import DuckDBPyConnection

from pipeline.settings import SQL
from pipeline.store.querying import select

Row = TypeVar("Row")


@cache
def _text(name: str) -> str:
    return (SQL / "replies" / f"{name}.sql").read_text("utf-8")


def ask(db: DuckDBPyConnection, name: str, row_type: type[Row], **parameters: object) -> list[Row]:
    """`row_type` is a TypedDict, so the rows are also ready for JSON."""
    rows = select(db, _text(name), parameters)
    if rows and rows[0].keys() != row_type.__annotations__.keys():
        raise TypeError(f"{name}.sql does not give the columns of {row_type.__name__}")
    return cast(list[Row], rows)
