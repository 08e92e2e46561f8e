-- Each run's length, from its first timestamp to its last, in steps of its clock.
create view internal.run_lengths as
-- A log with times of day has no timestamps, but its stages have times.
with dateless as (select run_id, max(end_ms) as length_ms from internal.stages group by run_id),
-- Until it is rebuilt, a store of format 1 has the step only on its walks.
logged as (select run_id, max(resolution_ms) as step_ms from walks where known_by = 'log' group by run_id)
select run_id, coalesce(clock_step_ms, step_ms, 1) as resolution_ms,
    round(coalesce(epoch_us(ended_at - started_at) / 1000, length_ms) / resolution_ms) * resolution_ms as duration_ms
from runs
left join dateless using (run_id)
left join logged using (run_id);
