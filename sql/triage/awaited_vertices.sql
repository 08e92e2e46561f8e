-- One row per resource, or other vertex, that one of $runs was waiting for. Those that hold up most others come first.
with at_work as (
    select run_id, name, action, open_ms, blocks
    from unfinished_vertices
    where run_id in (select unnest($runs)) and not is_queued
),
-- An excerpt may have `vertex "root" is waiting for "aws_db_instance.main"`, and not the start of that resource.
only_named as (
    select run_id, blocked_by, null, null, count(*)
    from wait_chains
    where run_id in (select unnest($runs)) and blocker_id is null and blocked_by is not null
    group by all
),
-- A dump of the goroutines, or Ctrl-C, makes a resource that hung fail. It then looks finished in the log.
stopped_by_user as (
    select vertex_id
    from failed_resources
    where was_in_flight and panic_id in (select panic_id from panics where list_contains($dumps, message_class))
    union
    select vertex_id
    from errors
    join runs using (run_id)
    where outcome = 'interrupted'
        and regexp_matches(concat(summary, detail), 'context canceled|signal: interrupt|Request cancelled|RequestCanceled')
)
from at_work
union all
from only_named
union all
select run_id, address, action, coalesce(duration_ms, elapsed_ms), 0
from vertices
where run_id in (select unnest($runs)) and status <> 'unfinished' and vertex_id in (from stopped_by_user)
order by blocks desc, open_ms desc, name
