-- Their resource visits. An upper bound is no time of work.
select
    run_id, tool, version, walk, action, wait_ms, resolution_ms, provider_version,
    if(mode = 'managed', '', mode || '.') || resource_type as resource_type,
    coalesce(provider, prefix) as provider,
    if(is_upper_bound, null, work_ms) as work_ms
from (select *, split_part(resource_type, '_', 1) as prefix from resource_timings)
join chosen_runs using (run_id)
left join type_providers using (run_id, prefix)
where true
    and walk = $walk
    and coalesce(provider, prefix) = $provider
