-- One row per run, function and state among the goroutines that $runs dumped. The function is a goroutine's innermost
-- one in Terraform or a plugin. Goroutines with none are the Go runtime's or gRPC's, which every dump has.
select run_id, program,
    regexp_extract(stack, '(?m)^\S*(?:/terraform/|/opentofu/|terraform-provi)\S*') as function,
    state, sum(goroutines)::int as goroutines, max(max_wait_minutes) as max_wait_minutes
from goroutine_buckets
join panics using (panic_id)
where run_id in (select unnest($runs)) and list_contains($dumps, message_class) and function <> ''
group by all
order by max_wait_minutes desc nulls last, goroutines desc, function, state
