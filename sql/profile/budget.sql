-- One row per phase of $run, in order. The phase `other` also gets `provider_start_ms`: the part of it in which core
-- started providers only to read their schemas.
with loading as (
    select line_no, startup_ms as ms from plugin_processes where run_id = $run
    union all
    select line_no, duration_ms from rpcs where run_id = $run and rpc like 'Get%Schema%'
),
stages as (from internal.stages where run_id = $run and end_ms > start_ms),
loading_between_phases as (
    select phase, sum(ms) as ms
    from loading
    asof join stages on loading.line_no >= stages.line_no
    where phase = 'other'
    group by phase
)
select phase, duration_ms, share, is_open, is_upper_bound, resolution_ms,
    if(ms > duration_ms, duration_ms, ms) as provider_start_ms
from time_budget
left join loading_between_phases using (phase)
where run_id = $run
order by line_no nulls last
