-- What crashed in a run, and how long after the start of its walk?
-- A -json stream reports a crash only when the whole phase is over, which may be minutes later. So the crash is placed
-- at the end of the first resource that it cut off, if that is earlier. A trace with no timestamp of its own has the
-- time of the last log line above it.
with casualties as (
    select failure_id, role, address, was_in_flight, end_line, offset_ms + duration_ms as end_ms
    from failed_resources
    left join (select vertex_id, end_line, offset_ms, duration_ms from vertices where run_id = $run_id) using (vertex_id)
    where run_id = $run_id
)
select crashes.*, resolution_ms,
    least(
        epoch_us(crashed_at - started_at) / 1000,
        (select min(end_ms) from casualties where failure_id = crashes.failure_id and was_in_flight and end_line < line_no)
    ) as offset_ms,
    (
        select string_agg(distinct address, ', ' order by address)
        from casualties
        where failure_id = crashes.failure_id and role = 'culprit'
    ) as culprit
from internal.run_crashes($run_id) as crashes
left join (select walk_id, started_at, resolution_ms from walks where run_id = $run_id) using (walk_id)
order by line_no;
