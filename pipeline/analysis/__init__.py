"""Works out the answers of `triage`, `show`, `profile` and `compare` as plain values, which are also their JSON.

It reads tables and views only, through the queries in sql/triage/, sql/profile/, sql/compare/ and sql/lookup/.
present/ puts the values into words.
"""
