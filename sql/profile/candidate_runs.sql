-- One row per run of a file, or for the run $run if that is not null. The longest comes first, except that a
-- recording's plans, applies and failures come before its other runs.
select run_id, command, workspace, unit,
    -- Cut off in the middle of something, and not followed by another run that would show it to be over.
    outcome = 'unknown' and exit_code is null and run_id in (select run_id from internal.cut_runs)
        and (recorded_at is not null or last_line = max(last_line) over (partition by source_id)) as is_under_way
from runs
join internal.run_lengths using (run_id)
where run_id = coalesce($run, run_id)
order by recorded_at is not null and internal.run_weight(command, outcome) < 2, duration_ms desc nulls last,
    (select sum(work_ms) from vertices where vertices.run_id = runs.run_id) desc nulls last, source_id, first_line
