-- One row per run that `etl record` captured along with $run, and that `--fail-over` should judge: plans, applies and
-- the like, and whatever went wrong.
select other.run_id
from runs
join runs as other using (source_id, recorded_at)
where runs.run_id = $run and internal.run_weight(other.command, other.outcome) >= 2
order by other.first_line
