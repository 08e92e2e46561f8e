-- One row per walk of $run that visited resources. The main walk comes first.
with visited as (
    select walk_id, count(work_ms) as timed, max(resolution_ms) as resolution_ms
    from resource_timings
    where run_id = $run
    group by walk_id
)
select walk_id, walk, duration_ms, timed, visited.resolution_ms
from visited
join walks using (walk_id)
order by walk_id in (select walk_id from internal.main_walk($run)) desc, line_no
