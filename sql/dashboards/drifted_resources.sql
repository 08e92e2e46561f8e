-- Which resources changed outside Terraform, and how often was that found? One row per stack and resource.
select stack, address, count(distinct run_id) as runs, max(day) as last_seen,
    first(action order by seen_at desc nulls last, path desc, line_no desc) as action,
    list_sort(list_distinct(flatten(list(changed_attributes) filter (changed_attributes is not null)))) as changed_attributes
from internal.chosen_by_type($filters, 'drifts')
join internal.run_stacks using (run_id)
group by stack, address
order by runs desc, last_seen desc nulls last, stack, address;
