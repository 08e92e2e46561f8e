-- One row per run among $runs whose log ends in one of $phases.
select run_id, phase, duration_ms
from time_budget
where run_id in (select unnest($runs)) and is_open and list_contains($phases, phase)
