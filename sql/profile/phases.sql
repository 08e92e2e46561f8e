-- One row per graph build and walk of $run, and per plugin for its starts.
select phase, name, duration_ms, resolution_ms, starts, slowest_transformers, walk_id
from time_by_phase
where run_id = $run
