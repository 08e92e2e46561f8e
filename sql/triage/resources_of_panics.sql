-- One row per panic of $runs and resource that it involved. The culprit comes first.
select panic_id, address, role, evidence
from failed_resources
where run_id in (select unnest($runs))
order by role, address
