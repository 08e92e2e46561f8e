-- Where was each error reported, and is it known?
-- One row per error with a signature, and report. A report is an issue with its comments, or else a source.
create view error_reports as
select
    error_id,                -- The error.
    run_id,                  -- Its run.
    line_no,                 -- Where it is first reported.
    errors.signature,        -- Its signature.
    failed_program as program,  -- Whose error it is, where that shows.
    coalesce(failed_version, internal.stated_version(stated_programs, stated_versions, failed_program))
        as program_version,  -- That program's version. For a linked log that has none, the one that its issue states.
    core_version,            -- The version of Terraform or OpenTofu that ran.
    failed_type as resource_type,  -- The type of the resource that it names.
    is_provider_bug,         -- Whether the error itself says so.
    report,                  -- The issue's URL, else the source's id.
    url,                     -- The URL of the comment that holds it, else the issue's.
    title,                   -- The issue's title.
    path,                    -- The source's first location.
    seen_at,                 -- When its run began, else when the comment or issue was written.
    issue,                   -- The signature's issue: its latest mark's, else the canonical one in the tracker.
    fixed_in,                -- The first version with the fix: the mark's, else that issue's.
    known_by,                -- `mark` if the signature has one, else `tracker`.
    issue_state,             -- `open` or `closed`, if an export held that issue.
    category,                -- As in `errors`.
    names_no_cause           -- Whether the signature is generic, so that the tracker does not speak for it.
from errors
join internal.run_reports using (run_id)
left join internal.error_verdicts as verdicts
    on verdicts.signature = errors.signature and verdicts.program is not distinct from failed_program
where errors.signature is not null;
