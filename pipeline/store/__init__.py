"""The store on disk: numbered snapshots, each with Parquet files ("parts") for every table and a DuckDB catalog.

`snapshots.py` opens a store to read it, and `writer.py` commits a new snapshot. `ledger.py` edits the small tables
that cannot be derived from the logs' lines. `docs/store.md` describes all this for users.
"""
