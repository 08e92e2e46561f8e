-- One row per run, with its date and its stack: its labels, workspace and unit. A label says nothing of the stack if it
-- names who ran it or for which commit or job, or if each of many sources has another value.
create view internal.run_stacks as
with stack_labels as (
    from main.labels
    where key not in ('user', 'commit', 'job_url')
    qualify count(distinct value) over (partition by key) < count(*) over (partition by key)
        or key in ('stack', 'env', 'environment', 'folder')
),
named as (select source_id, string_agg(key || '=' || value, ' ' order by key) as labelled from stack_labels group by all)
select run_id, seen_at, path, first_line, run_labels,
    nullif(concat_ws(' ', labelled, 'workspace=' || nullif(workspace, 'default'), 'unit=' || unit), '') as stack
from main.runs
join (select run_id, min(seen_at) as seen_at, min(path) as path from internal.run_reports group by run_id) using (run_id)
left join named using (source_id)
left join internal.source_labels using (source_id);
