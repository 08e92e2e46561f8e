-- How does the latest run of each series compare with the earlier ones? Those that got slower or failed come first.
select *, count(*) over (partition by series) as runs, started_at::date as day
from internal.chosen_trends($filters, $keys::varchar[])
qualify row_number() over (partition by series order by started_at desc, run_id desc) = 1
order by is_slower is not true, outcome in ('success', 'unknown'), runs desc, series;
