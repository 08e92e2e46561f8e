-- How long did each run of a series take, and in which phases? Latest first.
-- The series is named by the labels `keys`. Its medians also keep to the labels that the filters ask for.
select trends.*, resolution_ms,
    (
        select list({phase: phase, ms: duration_ms} order by line_no nulls last) from time_budget where run_id = trends.run_id
    ) as phases
from run_trends_by($compared_keys::varchar[]) as trends
join (select run_id, resolution_ms from internal.run_lengths) using (run_id)
where run_id in (select run_id from internal.series_by($keys::varchar[]) where series = $series)
    and run_id in (select run_id from internal.chosen_runs($filters))
    and started_at is not null
    and duration_ms is not null
order by started_at desc, run_id desc;
