-- Where was each crash reported, and is it known?
-- One row per panic and report. A report is an issue with its comments, or else a source.
create view crash_reports as
with places as (
    select panic_id, file, line
    from frames
    join panics using (panic_id)
    where starts_with(signature_note, 'kept')
    qualify row_number() over (partition by panic_id order by depth is distinct from own_depth, depth) = 1
),
subjects as (
    select panic_id, any_value(resource_type) as resource_type
    from internal.casualties
    where role in ('culprit', 'suspect')
    group by panic_id
    having count(distinct resource_type) = 1 and (count(*) > 1 or bool_or(role = 'culprit'))
)
select
    panic_id,                -- The crash.
    run_id,                  -- Its run.
    panics.signature,        -- Its signature.
    panics.program,          -- What crashed.
    coalesce(panics.program_version, internal.stated_version(stated_programs, stated_versions, panics.program))
        as program_version,  -- That program's version. For a linked log that has none, the one that its issue states.
    panics.kind,             -- `panic`, `fatal`, `signal` or `recovered`.
    report,                  -- The issue's URL, else the source's id.
    url,                     -- The URL of the comment that holds it, else the issue's.
    title,                   -- The issue's title.
    path,                    -- The source's first location.
    coalesce(logged_at, run_reports.seen_at) as seen_at,  -- By the log, else when the comment or issue was written.
    issue,                   -- The signature's issue: its latest mark's, else the canonical one in the tracker.
    fixed_in,                -- The first version with the fix: the mark's, else that issue's.
    known_by,                -- `mark` if the signature has one, else `tracker`.
    issue_state,             -- `open` or `closed`, if an export held that issue.
    plugin,                  -- Such as `aws`. Null for core.
    core_version,            -- The version of Terraform or OpenTofu that ran.
    resource_type,           -- The culprit's, or the one that all suspects have.
    parse_filename(file) as file,  -- The file of the program's own frame in the signature, else of its top frame.
    line                     -- In that file.
from panics
join internal.run_reports using (run_id)
left join places using (panic_id)
left join subjects using (panic_id)
left join internal.crash_verdicts as verdicts
    on verdicts.signature = panics.signature and verdicts.program is not distinct from panics.program;
