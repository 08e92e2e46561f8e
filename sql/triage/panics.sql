-- One row per signature, program and version among the panics of $runs: the first such panic, and how many there are.
-- If $panic is not null, only that panic.
select panic_id, run_id, panics.line_no, origin, panics.plugin, program, program_version, kind, message, top_frame,
    signature, vertex, count(*) over same_crash as occurrences, operation, rpc, eval_node, hosted_by as host, failed_test,
    {message_class: message_class, fingerprint: fingerprint, own_depth: own_depth, fault: fault} as traits
from panics
left join provider_failures using (panic_id, run_id)
where run_id in (select unnest($runs)) and panic_id = coalesce($panic, panic_id)
window same_crash as (partition by signature, program, program_version)
qualify row_number() over (same_crash order by source_id, panics.line_no) = 1
order by source_id, panics.line_no
