-- How long did each run of a series take, and in which phases? Latest first.
-- `keys` are the labels in the series' name, such as `stack` in `apply stack=db`. `compared_keys` adds those of the
-- Label filter, so that the runs which that filter hides stay out of the medians.
select trends.*,
    (
        select list({phase: phase, ms: duration_ms} order by line_no nulls last) from time_budget where run_id = trends.run_id
    ) as phases
from internal.chosen_trends($filters, $compared_keys::varchar[]) as trends
where run_id in (select run_id from internal.series_by($keys::varchar[]) where series = $series)
order by started_at desc, run_id desc;
