select unit, command, outcome, address, work_ms from runs left join resource_timings using (run_id) order by unit
