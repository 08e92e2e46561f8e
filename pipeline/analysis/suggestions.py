"""Finds the views that are worth trying after an ingest."""

from duckdb import DuckDBPyConnection

from pipeline.store.sql_files import ask_values


def views_with_rows(db: DuckDBPyConnection) -> list[str]:
    return ask_values(db, "lookup/views_with_rows", str)
