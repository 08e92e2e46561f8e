-- Did a resource type get slower from one release to the next?
-- One row per action, program, version and clock, in release order within each program.
with visits as (
    select
        if($by = 'provider', provider, tool) as program,
        if($by = 'provider', provider_version, version) as version,
        run_id, action, resolution_ms, work_ms
    from chosen_visits
    where resource_type = $resource_type
)
select
    action,
    program,
    version,
    resolution_ms,
    count(work_ms) as timed,
    count(*) - count(work_ms) as untimed,
    count(distinct run_id) as runs,
    min(work_ms) as min_ms,
    quantile_disc(work_ms, 0.5) as p50_ms,
    quantile_disc(work_ms, 0.95) as p95_ms,
    max(work_ms) as max_ms
from visits
where program is not null and version is not null
group by action, program, version, resolution_ms
order by action nulls last, program desc, internal.version_key(version), resolution_ms;
