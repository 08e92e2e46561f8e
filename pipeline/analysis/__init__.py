"""Works out the answers of `triage`, `show`, `profile` and `compare` as plain values, which are also their JSON.

It reads tables and views only, through the queries in sql/replies/. present/ puts the values into words.
"""
