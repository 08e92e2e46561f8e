-- One row per label on the source of each of $runs.
select key, value from labels join runs using (source_id) where run_id in (select unnest($runs::varchar[]))
