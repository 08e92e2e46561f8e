-- The start in the validate walk must not pair with the end in the plan walk.
select walk, address, resource_timings.duration_ms, is_torn, (select list(kind order by kind) from problems)::varchar as problems
from resource_timings join runs using (run_id) order by walk
