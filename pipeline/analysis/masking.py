"""Finds out whether a store holds text whose secrets were masked by older rules."""

from duckdb import DuckDBPyConnection

from pipeline.settings import MASKING_SINCE
from pipeline.store.sql_files import ask_values


def has_older_masking(db: DuckDBPyConnection) -> bool:
    return bool(ask_values(db, "lookup/older_masking", str, since=MASKING_SINCE))
