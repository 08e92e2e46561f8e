-- Which plugins died, and in which call?
-- One row per death of a plugin process, with or without a panic. The EOF of a healthy shutdown is no death.
create view provider_failures as
select
    failure_id,         -- The source's id, `-f`, and a line.
    run_id,             -- Its run.
    line_no,            -- The first sign of it.
    failed_at,          -- The time of that line.
    plugin,             -- Such as `aws`. Where only the console shows the death, the resource type's prefix.
    version as plugin_version,  -- Where the log or the report gives it.
    cause,              -- `panic`, `fatal_error`, `signal_dump`; with no stack `killed`, `signal`, `exited`, `crashed_without_trace`, `connection_lost`.
    exit_error,         -- Such as `signal: killed`, from 0.12.
    panic_id,           -- Its trace, if any.
    process_id,         -- Its row of `plugin_processes`, if the log shows the exit.
    operation,          -- In any era: `start`, `schema`, `input`, `validate`, `configure`, `upgrade`, `refresh`, `plan`, `apply`, `read`, `import`, `provision`, `stop`, `other`.
    eval_node,          -- The node that made the call (0.4 to 0.13), and not one that passed the error on.
    eval_node_missing,  -- Why that is null: `not_in_release`, `not_logged` or `ambiguous`.
    reported_by,        -- The node that logged the error, such as `EvalApplyPost`.
    rpc,                -- The call, where the stack or the log names it.
    evidence            -- What shows the death, and what decided the call.
from internal.deaths
left join (select run_id, kind, name as plugin, version from plugins) using (run_id, kind, plugin)
order by source_id, line_no;
