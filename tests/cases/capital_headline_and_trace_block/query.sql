-- 0.15 to 1.0 relay the headline in capitals, and the console prints the trace again.
select origin, program, program_version, kind, message, top_frame, signature,
    (select count(*) from goroutines g where g.panic_id = p.panic_id) as goroutines
from panics p order by line_no
