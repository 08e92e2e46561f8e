-- Which graphs did a run walk, and what held each back?
select run_id, walk_id, walks.walk, line_no, walks.duration_ms, build_ms, walks.resolution_ms, held_by,
    coalesce(resources, 0) as resources,
    coalesce(walk_id in (select walk_id from internal.run_crashes($run_id)), false) as has_crash,
    coalesce(unfinished, 0) as unfinished, walk_id in (select walk_id from internal.main_walk($run_id)) as is_main
from walks
left join (select walk_id, held_by from walk_bottlenecks where run_id = $run_id) using (walk_id)
left join (
    select walk_id, count(distinct address) as resources, count(*) filter (status = 'unfinished') as unfinished
    from resource_timings
    where run_id = $run_id
    group by walk_id
) using (walk_id)
where run_id = $run_id
order by line_no;
