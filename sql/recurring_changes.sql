-- Which resources show a change in plan after plan of one series, on which attributes, and since when?
-- One row per stack and resource that has a change in each of the stack's last two or more plans, longest first.
-- Plans with no date are ordered by their paths.
create view recurring_changes as
with plans as (
    select run_id, stack, seen_at,
        row_number() over (
            partition by stack order by seen_at desc nulls last, path desc, stacks.first_line desc
        ) as plans_back
    from runs
    join internal.run_stacks as stacks using (run_id)
    where to_add is not null
        or (outcome in ('success', 'unknown') and log_level = 'TRACE' and command is distinct from 'test'
            and version_key(version) >= version_key('0.12.0') and run_id in (select run_id from walks where walk = 'plan'))
),
streaks as (
    from plans join changes using (run_id)
    where action <> 'read' and not is_deposed
    qualify plans_back = dense_rank() over (partition by stack, address order by plans_back)
)
select
    stack,                                            -- The runs' workspace and unit, and the labels that they share.
    address,                                          -- The resource instance.
    arg_min(action, plans_back) as action,            -- In the latest plan.
    count(distinct run_id) as plans,                  -- How many in a row, up to the latest.
    count(*) filter (result = 'applied') as applies,  -- How often those runs applied it, and it came back all the same.
    list_sort(list_distinct(flatten(list(changed_attributes) filter (changed_attributes is not null))))
        as changed_attributes,                        -- In any of them.
    min(seen_at) as first_seen_at,                    -- The first of them.
    max(seen_at) as last_seen_at,                     -- The latest.
    any_value(resource_type) as resource_type,        -- Its type.
    arg_min(run_id, plans_back) as run_id             -- The latest, for `etl show`.
from streaks
group by stack, address
having count(distinct run_id) >= 2
order by plans desc, stack, address;
