-- Which crashes were seen at or after the version that fixed them?
-- One row per signature, program and version. The one that was seen last comes first.
select signature, program, program_version, fixed_in, issue,
    count(distinct run_id) as runs, max(seen_at)::date as last_seen, arg_max(panic_id, fullness) as panic_id
from regressions
join (select panic_id, fullness from internal.chosen_crashes($filters)) using (panic_id)
group by signature, program, program_version, fixed_in, issue
order by max(seen_at) desc nulls last, runs desc, signature, program, internal.version_key(program_version) desc;
