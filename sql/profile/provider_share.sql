-- One row: the share of the resources' work in $walk that was spent inside providers. Null if some call is untimed.
with visits as (
    select min(line_no) as first_line, max(end_line) as last_line, sum(work_ms) as work_ms
    from vertices
    where walk_id = $walk and kind = 'resource'
)
select if(bool_and(duration_ms is not null), sum(duration_ms) / nullif(any_value(work_ms), 0), null) as share
from rpcs, visits
where run_id = $run and line_no between first_line and last_line and resource_type is not null
