select origin, program, program_version, kind, message, top_frame, signature,
    (select count(*) from goroutines g where g.panic_id = p.panic_id) as goroutines
from panics p order by line_no
