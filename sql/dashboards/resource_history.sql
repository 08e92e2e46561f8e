-- What happened to one resource, or to the instances of a block? Its changes and its drift, latest first.
from (
    select *, false as is_drift
    from internal.chosen_by_type($filters, 'change_history')
    union all by name
    select *, true as is_drift
    from internal.chosen_by_type($filters, 'drifts')
    join (select run_id, stack, seen_at, path, run_labels from internal.run_stacks) using (run_id)
)
where internal.is_instance(address, $resource) or internal.is_instance(moved_from, $resource)
order by seen_at desc nulls last, path desc, line_no desc;
