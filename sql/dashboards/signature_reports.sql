-- Where was a signature reported? One row per report, latest first. An issue and its comments are one report.
select min(url) as url, min(title) as title, parse_filename(min(path)) as file, max(seen_at)::date as last_seen,
    arg_max(program_version, internal.version_key(program_version)) as version,
    count(distinct run_id) as runs, min(run_id) as run_id
from internal.same_signature($filters, $panic_id)
group by report
order by max(seen_at) desc nulls last, report;
