select walk, address, work_ms, (select count(*) from eval_steps) as eval_steps from resource_timings
