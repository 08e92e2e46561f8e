-- Which errors keep coming back?
-- One row per error signature, most reported first. An error that only reports a crash is in `crash_signatures`.
create macro internal.error_signatures_of(report_rows) as table
with ranked as (
    -- Providers that share a resource type, as google and google-beta do, share its signatures. One speaks for all.
    select *, first(program) over (
        partition by signature order by known_by nulls last, fixed_in is null, program nulls last
    ) as main_program
    from query_table(report_rows)
),
flagged as (select *, program is not distinct from main_program as is_main from ranked)
select
    signature,                                -- The masked summary, then the resource type and what else tells bugs apart.
    count(distinct report) as reports,        -- Distinct issue URLs, else sources.
    count(distinct run_id) as runs,           -- Runs that hit it.
    bool_or(is_provider_bug) as is_provider_bug,  -- Whether the error itself says so.
    min(seen_at) as first_seen_at,            -- By the logs, else by when the comments or issues were written.
    max(seen_at) as last_seen_at,             -- Likewise.
    any_value(issue) filter (is_main) as issue,        -- From `etl mark`, else the canonical one in the tracker.
    any_value(fixed_in) filter (is_main) as fixed_in,  -- From `etl mark`, else that issue's.
    min(error_id) filter (is_main) as example_id,      -- One error, for `etl show` and `etl mark`.
    any_value(known_by) filter (is_main) as known_by,  -- `mark` or `tracker`.
    any_value(issue_state) filter (is_main) as issue_state,  -- `open` or `closed`, if an export held that issue.
    case when count(distinct program) = 1 or count(known_by) > 0 then any_value(main_program) end
        as program,                           -- Whose error it is. Null if several share it. `fixed_in` is a version of it.
    any_value(resource_type) as resource_type,  -- The type of the resources that it names.
    mode(category) as category,               -- As in `errors`.
    bool_and(names_no_cause) as names_no_cause  -- If so, its reports may have nothing in common.
from flagged
group by signature
order by reports desc, runs desc, signature;

create view error_signatures as
with chosen as (from error_reports)
from internal.error_signatures_of('chosen');
