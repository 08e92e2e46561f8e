-- Their resource visits. An upper bound is no time of work, and a type's prefix names its provider.
select
    run_id, tool, version, walk, action, wait_ms, resolution_ms,
    if(mode = 'managed', '', mode || '.') || resource_type as resource_type,
    split_part(resource_type, '_', 1) as provider,
    if(is_upper_bound, null, work_ms) as work_ms
from resource_timings
join chosen_runs using (run_id)
where true
    and walk = $walk
    and split_part(resource_type, '_', 1) = $provider
