-- Which crashes are reported most, and when were they seen?
-- One row per signature and program.
with span as (
    select date_diff('day', min(seen_at), max(seen_at)) as days,
        case
            when days > 3000 then 'year'
            when days > 1000 then 'quarter'
            when days > 210 then 'month'
            when days > 35 then 'week'
            else 'day'
        end as period
    from chosen_crashes
),
periods as (
    select signature, program, date_trunc(period, seen_at)::date as day, count(distinct report) as reports
    from chosen_crashes, span
    where seen_at is not null
    group by all
),
signatures as (
    select
        signature,
        program,
        count(distinct report) as reports,
        count(distinct run_id) as runs,
        count(distinct report) - count(distinct report) filter (seen_at is not null) as undated,
        arg_min(program_version, internal.version_key(program_version)) as first_version,
        arg_max(program_version, internal.version_key(program_version)) as last_version,
        max(seen_at)::date as last_seen,
        any_value(issue) as issue,
        any_value(fixed_in) as fixed_in,
        min(panic_id) as panic_id
    from chosen_crashes
    group by signature, program
)
select
    signatures.*,
    period,
    (
        select list({day: day, reports: periods.reports} order by day)
        from periods
        where periods.signature is not distinct from signatures.signature
            and periods.program is not distinct from signatures.program
    ) as trend
from signatures, span
order by reports desc, runs desc, signature, program;
