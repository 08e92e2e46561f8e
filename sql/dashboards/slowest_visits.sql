-- Which visits of a resource type worked longest?
select address, action, status, worked_ms, wait_ms, resolution_ms, run_id, walk_id, day, file, line_no
from internal.chosen_visits($filters)
where walk = $walk
    and resource_type = $resource_type
    and internal.allows($action, action)
    and ($version is null or (tool = $program and version = $version) or (provider = $program and provider_version = $version))
order by worked_ms desc nulls last, run_id, line_no;
