-- One row per error signature and program that a mark or the tracker knows.
create view internal.error_verdicts as
with found as (
    -- An issue says nothing about a signature that names no cause. Only a mark does.
    select run_id, case when names_no_cause is not true then signature end as signature, failed_program as program,
        false as is_generic
    from main.errors
    where errors.signature is not null
    union all
    select run_id, null, null, null from main.panics  -- An issue that opens with a crash is not about a later error.
),
error_marks as (
    select signature, failed_program as program, issue, fixed_in, marked_at, marks.source_id, marks.line_no
    from main.marks
    join main.errors using (error_id)
    where signature is not null
)
from internal.verdicts_of('found', 'error_marks');
