-- Which runs were slower than their series?
-- One row per run, latest first. A series is the runs with one command, workspace and unit. With
-- `from run_trends_by(['stack'])`, those labels must be equal too.
create macro run_trends_by(label_keys) as table
with members as materialized (
    -- A run with no date comes first, so that it has no earlier ones.
    select *, row_number() over (order by started_at nulls first, run_id) as position from internal.series_by(label_keys)
),
histories as (
    select series, position, list(duration_ms) over latest as lengths, max(resolution_ms) over latest as step_ms
    from members
    where is_usual
    window latest as (partition by series order by position rows internal.series_limit('most_runs') - 1 preceding)
),
trends as (
    select members.*, step_ms, coalesce(len(lengths), 0) as earlier_runs, list_median(lengths) as median_ms,
        case when len(lengths) >= internal.series_limit('least_runs') then internal.spread(lengths) end as spread_ms
    from members
    asof left join histories
        on histories.series = members.series and members.position > histories.position
)
select
    run_id,        -- For `etl compare`.
    series,        -- Such as `plan workspace=prod stack=net`.
    command,       -- `plan`, `apply` and so on.
    workspace,     -- Where the log names it.
    unit,          -- The Terragrunt folder.
    started_at,    -- Its date.
    outcome,       -- `crash`, `interrupted`, `error`, `success` or `unknown`.
    duration_ms,   -- Its length.
    earlier_runs,  -- The latest 20 at most, less excerpts and those that failed or never ended.
    median_ms,     -- The median of their lengths.
    spread_ms,     -- How far from it noise may take a run. Null with fewer than 3.
    duration_ms / nullif(median_ms, 0) - 1 as change,  -- 0.25 is a quarter longer than the median.
    case when spread_ms is not null then duration_ms - median_ms > greatest(spread_ms, resolution_ms + step_ms, internal.series_limit('noise_ms')) end
        as is_slower  -- Beyond the spread, both clocks' steps and 50 ms.
from trends
order by started_at desc nulls last, run_id;

create view run_trends as
from run_trends_by([]);
