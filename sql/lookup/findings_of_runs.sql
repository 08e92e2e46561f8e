-- One row per signature among the panics of $runs or, if they have none, among their errors.
-- If the issue's own text has any, those that were pasted in its comments are left out.
with findings as (
    select panic_id as id, null as error_id, run_id, signature, program, line_no as line from panics
    union all
    select error_id, error_id, run_id, signature, failed_program, line_no from errors where signature is not null
)
select findings.*, signature as note
from findings
join internal.run_reports using (run_id)
where run_id in (select unnest($runs))
qualify rank() over (order by error_id is not null, is_comment) = 1
    and row_number() over (partition by signature, program order by line) = 1
order by line
