-- One row per run whose id starts with $prefix.
select run_id as id, concat_ws(' ', command, outcome, unit) as note
from runs
where starts_with(run_id, $prefix) and $prefix <> ''
order by first_line, run_id
