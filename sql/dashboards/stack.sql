-- What was the crashing goroutine doing? Innermost call first. A panic without frames gives one row of nulls.
select message, program, program_version, is_truncated, depth, function, file, line, signature_note
from panics
left join (from goroutines where panic_id = $panic_id and is_crashing) using (panic_id)
left join (from frames where panic_id = $panic_id) using (panic_id, position)
where panic_id = $panic_id
order by depth;
