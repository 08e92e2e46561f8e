-- Where was each crash reported, and is it known?
-- One row per panic and report. A report is an issue URL, or else a source.
create view crash_reports as
select
    panic_id,                -- The crash.
    run_id,                  -- Its run.
    panics.signature,        -- Its signature.
    panics.program,          -- What crashed.
    program_version,         -- That program's version.
    panics.kind,             -- `panic`, `fatal`, `signal` or `recovered`.
    report,                  -- The issue's URL, else the source's id.
    url,                     -- The issue's URL.
    title,                   -- The issue's title.
    path,                    -- The source's first location.
    coalesce(logged_at, started_at, reported_at) as seen_at,  -- By the log, else when the issue was opened.
    issue,                   -- From the signature's latest mark.
    fixed_in                 -- From the same mark.
from panics
join runs using (run_id, source_id)
join internal.reports using (source_id)
left join internal.signature_marks as marked
    on marked.signature = panics.signature and marked.program is not distinct from panics.program;
