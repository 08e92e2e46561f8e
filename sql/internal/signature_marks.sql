-- One row per marked signature and program, with its latest mark.
create view internal.signature_marks as
select signature, panics.program, issue, fixed_in
from main.marks
join main.panics using (source_id, line_no)
qualify row_number() over (partition by signature, panics.program order by marked_at desc, source_id, line_no) = 1;
