"""Finds out whether a store holds text whose secrets were masked by older rules."""

from duckdb import DuckDBPyConnection

from pipeline.settings import MASKING_SINCE


def has_older_masking(db: DuckDBPyConnection) -> bool:
    query = "select 1 from sources where status = 'ingested' and parser_version < ? limit 1"
    return db.execute(query, [MASKING_SINCE]).fetchone() is not None
