-- One row per stretch of time that $run spent in a named phase other than a walk, such as `state_lock`.
select phase, start_ms, end_ms
from internal.stages
where run_id = $run and end_ms > start_ms and phase != 'other'
    and phase not in (select walk from walks where run_id = $run and walk is not null)
