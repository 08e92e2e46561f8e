-- One row per resource of $run that failed or never ended, with the least that it is known to have taken. Longest first.
select address, action, status,
    greatest(if(is_upper_bound, null, work_ms), elapsed_ms) as at_least_ms,
    if(at_least_ms = elapsed_ms, 1000, resolution_ms) as resolution_ms  -- `[10s elapsed]` has whole seconds.
from resource_timings
where run_id = $run and is_failed
order by at_least_ms desc nulls last, address
