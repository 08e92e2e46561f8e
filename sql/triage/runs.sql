-- One row per run among $runs, in the order of their files.
select run_id, source_id, path, unit, tool, version, platform, command, outcome, log_level, started_at, killed_line,
    first_line, to_add, to_change, to_destroy, added, changed, destroyed,
    run_id in (select run_id from problems where kind = 'cut_plan') as is_plan_cut,
    run_id in (select run_id from walks where walk in ('apply', 'destroy')) as has_begun_applying
from runs
join sources using (source_id)
where run_id in (select unnest($runs))
order by path, first_line
