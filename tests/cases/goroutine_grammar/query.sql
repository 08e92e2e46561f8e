select position, goroutine_id, state, wait_minutes, is_crashing, created_by, is_truncated, depth, function, package, file, line, module_version
from goroutines left join frames using (panic_id, position) order by position, depth
