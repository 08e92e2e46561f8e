-- At most one row: one of $runs whose log some issue links to.
select run_id from linked_logs join runs using (source_id) where run_id in (select unnest($runs)) limit 1
