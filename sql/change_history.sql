-- What happened to this resource, when, why, and in whose run?
-- One row per change that a run planned or made, latest first.
create view change_history as
select
    address,             -- The resource instance.
    action,              -- `create`, `update`, `replace`, `delete`, `read`, `forget`, `move` or `import`.
    result,              -- `applied`, `failed`, `in_flight` or `not_started`. Null if it was only planned.
    seen_at,             -- When its run began, else when the comment or issue was written.
    run_labels,          -- Whose run it was, such as `stack=db, user=ci`. `etl record` sets `user`.
    reason,              -- Why, such as `cannot_update`. A saved plan's reasons are in the run that made the plan.
    forced_by,           -- The attributes that force a replacement.
    changed_attributes,  -- All that change.
    moved_from,          -- Its address before a `moved` block.
    resource_type,       -- Its type.
    module,              -- Null in the root module.
    stack,               -- The run's workspace and unit, and those of its labels that runs share.
    command,             -- `plan`, `apply` and so on.
    run_id,              -- For `etl show`.
    line_no,             -- Where the plan lists it.
    path                 -- The source's first location.
from changes
join internal.run_stacks as stacks using (run_id)
join (select run_id, command from runs) using (run_id)
order by seen_at desc nulls last, path desc, first_line desc, line_no;
