"""The store on disk: snapshots of Parquet parts, each with a DuckDB catalog."""
