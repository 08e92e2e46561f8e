-- How does the latest run of each series stand against the earlier ones? Those that got slower or failed come first.
select *, count(*) over (partition by series) as runs, started_at::date as day
from run_trends_by($keys::varchar[])
join (select run_id, resolution_ms from internal.run_lengths) using (run_id)
where run_id in (select run_id from internal.chosen_runs($filters)) and started_at is not null and duration_ms is not null
qualify row_number() over (partition by series order by started_at desc, run_id desc) = 1
order by is_slower is not true, outcome in ('success', 'unknown'), runs desc, series;
