-- Where is one warning shown? Latest first.
from internal.chosen_by_type($filters, 'warnings')
join (select run_id, stack, seen_at from internal.run_stacks) using (run_id)
where signature = $signature
order by seen_at desc nulls last, run_id, line_no;
