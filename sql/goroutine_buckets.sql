-- What were the goroutines of a dump doing?
-- One row per panic and group of goroutines with the same state, functions and creator; largest first.
create view goroutine_buckets as
select
    panic_id,                                 -- The dump.
    count(*) as goroutines,                   -- How many are alike.
    state,                                    -- Such as `chan receive`.
    nullif(regexp_extract(stack, '(?m)^(?:(?:runtime[./]|internal/|panic$).*\n?)*(.*)', 1), '')
        as top_function,                      -- The innermost function outside the runtime.
    created_by,                               -- The function that started them.
    max(wait_minutes) as max_wait_minutes,    -- The longest that one had been blocked.
    bool_or(is_crashing) as has_crashing,     -- Whether the crashing goroutine is among them.
    min(position) as position,                -- The first of them, to join `frames` with.
    stack                                     -- The functions, one to a line.
from goroutines
group by panic_id, state, stack, created_by
order by panic_id, goroutines desc, position;
