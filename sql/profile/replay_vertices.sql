-- One row per vertex of $walk, with the time that a replay gives it. Only resources are taken to need a parallelism
-- slot, and a provider's start is the one other cost that matters.
select vertex_id, container_id, kind = 'resource' and not is_container as needs_slot,
    coalesce(case when needs_slot then work_ms when kind = 'provider' then duration_ms end, 0) as cost_ms
from vertices
where walk_id = $walk
order by line_no
