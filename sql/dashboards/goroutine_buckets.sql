-- What were the goroutines of a dump doing? The crashing one first, then the largest groups.
select goroutines, state, top_function, created_by, max_wait_minutes, has_crashing
from goroutine_buckets
where panic_id = $panic_id
order by has_crashing desc, goroutines desc, position;
