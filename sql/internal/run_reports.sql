-- One row per run and report of it. A report is an issue, or else the source. A comment has its own date and URL.
-- A linked log is its issue's, and has the date and URL of the first post that links to it.
create view internal.run_reports as
with pasted as (
    select source_id, url as issue_url, any_value(title) as title, min(reported_at) as opened_at
    from main.locations
    where url is not null
    group by all
),
linked as (
    select
        linked_logs.source_id,
        issue as issue_url,
        title,
        posted_at as opened_at,
        post_url,
        is_in_comment,
        stated_programs,
        stated_versions
    from main.linked_logs
    join main.issues on issues.url = issue
    anti join pasted on pasted.source_id = linked_logs.source_id and pasted.issue_url = issue
    where linked_logs.source_id is not null
    qualify row_number() over (
        partition by linked_logs.source_id, issue order by is_in_comment, posted_at, linked_logs.url
    ) = 1
),
reported as (from pasted union all by name from linked)
select
    run_id,
    runs.source_id,
    coalesce(reported.issue_url, runs.source_id) as report,
    coalesce(post_url, posts.url, reported.issue_url) as url,
    title,
    path,
    coalesce(is_in_comment, posts.first_line > 1, false) as is_comment,
    coalesce(posts.created_at, opened_at) as reported_at,
    coalesce(started_at, posts.created_at, opened_at) as seen_at,
    coalesce(
        version,
        internal.stated_version(stated_programs, stated_versions, coalesce(tool, 'terraform')),
        internal.stated_version(stated_programs, stated_versions, coalesce(tool, 'opentofu'))
    ) as core_version,
    stated_programs,
    stated_versions
from main.runs
join main.sources using (source_id)
left join reported using (source_id)
left join internal.posts
    on posts.source_id = runs.source_id
    and posts.issue_url = reported.issue_url
    and runs.first_line between posts.first_line and posts.last_line;
