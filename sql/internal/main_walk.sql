-- The walk that a profile and a run's page are about: the one that crashed or hung, else the longest with resources.
create macro internal.main_walk(chosen_id) as table
select run_id, walk_id, any_value(walk) as walk
from (select run_id, walk_id, walk, line_no, duration_ms as walk_ms from main.walks where run_id = chosen_id)
left join (select walk_id, status, work_ms from resource_timings where run_id = chosen_id) using (walk_id)
group by run_id, walk_id
order by count(status) > 0 desc, walk_id in (select walk_id from internal.run_crashes(chosen_id) where walk_id is not null) desc,
    count(*) filter (status = 'unfinished') > 0 desc,
    greatest(any_value(walk_ms), max(work_ms)) desc nulls last, count(status) desc, any_value(line_no) desc
limit 1;
