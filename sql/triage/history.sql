-- One row per signature, program and version that is asked for, with what the store knows of it.
-- $reports is the view to read: `crash_reports` or `error_reports`. $own names the report that is being triaged, which
-- must not count as an earlier report of itself.
with wanted as (
    select unnest($signatures::varchar[]) as signature, unnest($programs::varchar[]) as program,
        unnest($versions::varchar[]) as version
),
found as (
    select *, columns('^(panic|error)_id$') as finding_id,
        not list_contains($own::varchar[], report) as is_other,
        version_key(program_version) as release,
        row_number() over (partition by signature, program, report order by seen_at, url) = 1 as is_first,
        -- "Tracked in this very issue, with no fix" would tell its reporter nothing.
        known_by = 'tracker' and fixed_in is null and list_contains($own::varchar[], issue) as is_own_issue
    from query_table($reports)
    where list_contains($signatures::varchar[], signature)
),
known as (
    select signature, program, count(distinct report) filter (is_other) as reports,
        arg_min(program_version, release) filter (is_other) as first_version,
        arg_max(program_version, release) filter (is_other) as last_version,
        list_sort(list(url) filter (is_other and is_first and url is not null))[:10] as urls,
        min(finding_id) filter (is_other) as example_id,
        any_value(columns('^(issue|fixed_in|known_by|issue_state)$')) filter (not is_own_issue)
    from found
    group by signature, program
)
select wanted.signature, wanted.program, wanted.version,
    {
        reports: coalesce(reports, 0), first_version: first_version, last_version: last_version,
        urls: coalesce(urls, []), example_id: example_id, issue: issue, fixed_in: fixed_in,
        has_fix: version_key(version) >= version_key(fixed_in), known_by: known_by, issue_state: issue_state
    } as history
from wanted
left join known on known.signature = wanted.signature and known.program is not distinct from wanted.program
