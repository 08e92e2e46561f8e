-- Which runs can be chosen? Latest first.
with named as (
    select run_id, tool, chosen_runs.version, command, outcome, unit, day, started_at, parse_filename(path) as file, path
    from chosen_runs
    join (select run_id, command, outcome, unit, started_at from runs) using (run_id)
    join sources using (source_id)
)
select * exclude (started_at, path), count(*) over () as matches
from named
where true
    and run_id in (select run_id from run_providers where provider = $provider)
    and contains(lower(concat_ws(' ', run_id, command, outcome, unit, path)), lower($containing))
order by day desc nulls last, started_at desc nulls last, run_id
limit $limit;
