-- One row per vertex that a chain of `is waiting for` lines ends at, where the log of $run stops.
select distinct blocked_by from wait_chains where run_id = $run order by blocked_by
