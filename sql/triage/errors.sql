-- One row per error of $runs, with what its resource was doing and for how long.
select errors.run_id, errors.line_no, errors.address, summary, detail, error_id, signature, failed_type as resource_type,
    failed_program as program, failed_version as program_version, is_provider_bug, config_file, config_line, config_block,
    diagnostic_line, category, api_code, coalesce(names_no_cause, false) as is_generic, test_name, test_step,
    passed_on_by as host, action, greatest(work_ms, elapsed_ms) as worked_ms
from errors
left join (
    select vertex_id, action, work_ms, elapsed_ms from vertices where run_id in (select unnest($runs)) and kind = 'resource'
) using (vertex_id)
where errors.run_id in (select unnest($runs))
order by source_id, errors.line_no, position
