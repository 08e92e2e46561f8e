-- One row per panic among $panics, with the frame at fault: the first outside shared libraries.
with chosen as (from panics where panic_id in (select unnest($panics)))
select panic_id, signature, program, program_version, message_class, line, module_version,
    coalesce(fault_depth = own_depth, false) as is_own
from chosen
join goroutines using (panic_id)
join frames using (panic_id, position)
where is_crashing and depth = fault_depth
