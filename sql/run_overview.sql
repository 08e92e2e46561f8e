-- What runs are in the store, and how did each end?
-- One row per run, latest first.
create view run_overview as
with resource_counts as (
    select run_id, max(resources) as resources
    from (select run_id, count(distinct address) as resources from resource_timings group by run_id, walk_id)
    group by run_id
),
error_counts as (select run_id, count(*) as errors, arg_min(summary, position) as first_error from errors group by run_id),
panic_counts as (select run_id, count(*) as panics, arg_min(signature, line_no) as signature from panics group by run_id),
death_counts as (select run_id, count(*) as deaths from internal.deaths group by run_id),
providers as (
    select run_id, string_agg(concat_ws(' ', name, version), ', ' order by name) as providers
    from internal.used_plugins
    where kind = 'provider'
    group by run_id
)
select
    run_id,                                  -- For `etl show` and `etl profile`.
    tool,                                    -- `terraform` or `opentofu`.
    version,                                 -- Core's.
    command,                                 -- `plan`, `apply` and so on.
    outcome,                                 -- `crash`, `interrupted`, `error`, `success` or `unknown`.
    started_at,                              -- UTC where the zone is known.
    duration_ms,                             -- From its first timestamp to its last, if those span its work. See `runs.is_length_lower_bound`.
    resources,                               -- Resource instances in its largest walk. Null if it shows none.
    coalesce(errors, 0) as errors,           -- Root errors.
    coalesce(panics, 0) as panics,           -- Crashes with a trace.
    coalesce(deaths, 0) as provider_failures,  -- Plugin processes that died.
    providers,                               -- Names and versions.
    first_error,                             -- The summary of its first error.
    signature,                               -- That of its first panic.
    unit,                                    -- The Terragrunt folder.
    path,                                    -- The source's first location.
    to_add,                                  -- From the plan's summary.
    to_change,                               -- Likewise.
    to_destroy,                              -- Likewise.
    added,                                   -- From the apply's summary, else counted from what it finished.
    changed,                                 -- Likewise.
    destroyed,                               -- Likewise.
    run_labels                               -- The source's labels, such as `env=prod, stack=net`.
from runs
join sources using (source_id)
left join resource_counts using (run_id)
left join error_counts using (run_id)
left join panic_counts using (run_id)
left join death_counts using (run_id)
join internal.run_lengths using (run_id)
left join providers using (run_id)
left join internal.source_labels using (source_id)
order by started_at desc nulls last, path, first_line;
