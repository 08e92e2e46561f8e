-- The rows of `run_trends_by` that pass a chart's filters and have a date and a length.
-- A median comes from the whole series, as in `etl compare`. With the filter Tool set to terraform, a steady Terraform
-- run could thus read "slower, +3729%" against quick OpenTofu runs that are not shown. So a run is not compared if the
-- filters hide half or more of the runs behind its median. With fewer hidden, the median lies among the runs shown.
-- Dates hide nothing in this sense: the first day shown should be compared with the days before it.
create macro internal.chosen_trends(filters, label_keys) as table
with members as (
    select run_id, series, is_usual,
        row_number() over (order by started_at nulls first, run_id) as position,
        run_id not in (
            select run_id from internal.chosen_runs(struct_update(filters, since := null::date, until := null::date))
        ) as is_hidden
    from internal.series_by(label_keys)
),
histories as (
    select series, position, 2 * count(*) filter (is_hidden) over latest >= count(*) over latest as is_mostly_hidden
    from members
    where is_usual
    window latest as (partition by series order by position rows internal.series_limit('most_runs') - 1 preceding)
),
doubts as (
    select run_id, is_usual, coalesce(is_mostly_hidden, false) as has_hidden_median
    from members
    asof left join histories on histories.series = members.series and members.position > histories.position
)
select
    trends.* replace (
        case when not has_hidden_median then median_ms end as median_ms,
        case when not has_hidden_median then spread_ms end as spread_ms,
        case when not has_hidden_median then change end as change,
        case when not has_hidden_median then is_slower end as is_slower
    ),
    has_hidden_median,
    resolution_ms,
    -- The log lacks the run's start, or ends while the run was still at work.
    is_length_lower_bound or (outcome = 'unknown' and not is_usual) as is_length_lower_bound
from run_trends_by(label_keys) as trends
join doubts using (run_id)
join (select run_id, resolution_ms from internal.run_lengths) using (run_id)
join (select run_id, is_length_lower_bound from internal.chosen_runs(filters)) using (run_id)
where started_at is not null and duration_ms is not null;
