"""The warning that goes with text from a store whose secrets were masked by older rules."""

from duckdb import DuckDBPyConnection

from pipeline.settings import MASKING_SINCE

NOTICE = (
    "The store was masked by an older release, which misses secrets that this one finds. "
    "Run `etl rebuild` and `etl forget --purge` before you share anything from it."
)


def has_older_masking(db: DuckDBPyConnection) -> bool:
    query = "select 1 from sources where status = 'ingested' and parser_version < ? limit 1"
    return db.execute(query, [MASKING_SINCE]).fetchone() is not None
