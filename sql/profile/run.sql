-- One row: the run $run, with its length. $runs_in_file is passed through.
select run_id, tool, version, command, workspace, unit, outcome, log_level, is_torn, started_at, clock,
    is_length_lower_bound, duration_ms, lengths.resolution_ms, $runs_in_file::integer as runs_in_file
from runs
join internal.run_lengths as lengths using (run_id)
where run_id = $run
