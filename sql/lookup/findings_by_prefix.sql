-- One row per panic whose id starts with $prefix or, if there is none, per such error with a signature.
-- An id that equals $prefix wins over those that only start with it.
with findings as (
    select panic_id as id, null as error_id, run_id, signature, program, line_no as line from panics
    union all
    select error_id, error_id, run_id, signature, failed_program, line_no from errors where signature is not null
)
select *, signature as note
from findings
where starts_with(id, $prefix) and $prefix <> ''
qualify rank() over (order by id <> $prefix, error_id is not null) = 1
order by line, id
