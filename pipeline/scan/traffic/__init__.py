"""Reads the HTTP requests and responses that providers and backends log. `formats/` has each client's wordings."""
