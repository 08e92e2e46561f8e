-- Which resource types does the evidence blame for a signature, and which were only in the way?
-- A panic in Terraform itself names no resource, so a log that is narrowed to the culprit would not show it.
-- `core_panic_line` lets the row link to the panic instead.
select role, resource_type, count(distinct panic_id) as crashes,
    unnest(min({address: address, run_id: run_id, line_no: line_no, evidence: evidence, core_panic_line: core_panic_line}))
from failed_resources
left join (select panic_id, line_no as core_panic_line from panics where origin = 'core') using (panic_id)
where panic_id in (select panic_id from internal.same_signature($filters, $panic_id))
group by role, resource_type
order by role, crashes desc, resource_type;
