-- One row per walk of $run whose length is known. `start_ms` counts from the run's start, and may be null.
with stages as (from internal.stages where phase != 'other')
select walk_id, walk, build_ms, coalesce(walks.duration_ms, end_ms - start_ms) as duration_ms,
    coalesce(epoch_us(walks.started_at - runs.started_at) / 1000, start_ms) as start_ms
from walks
join runs using (run_id)
left join stages using (run_id, line_no)
where run_id = $run and coalesce(walks.duration_ms, end_ms - start_ms) is not null
order by line_no
