-- As own_faults.sql, for each stored panic whose faulting function is among $faults, in any report but $own.
with chosen as (
    from panics
    where fault in (select unnest($faults))
        and run_id in (select run_id from internal.run_reports where report not in (select unnest($own)))
)
select fault, signature, program, program_version, message_class, line, module_version,
    coalesce(fault_depth = own_depth, false) as is_own
from chosen
join goroutines using (panic_id)
join frames using (panic_id, position)
where is_crashing and depth = fault_depth
