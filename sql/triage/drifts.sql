-- One row per resource that $runs found changed outside Terraform. What was deleted comes first.
select run_id, line_no, address, resource_type, action, changed_attributes
from drifts
where run_id in (select unnest($runs))
order by run_id, action, line_no
