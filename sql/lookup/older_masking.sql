-- At most one row: a source that was read by a parser older than $since.
select source_id from sources where status = 'ingested' and parser_version < $since limit 1
