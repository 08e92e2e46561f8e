-- One row per death of a plugin in $runs and resource that it involved.
select failure_id, address, role, evidence
from failed_resources
where run_id in (select unnest($runs))
order by role, address
