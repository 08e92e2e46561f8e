-- How much of the store do the filters leave?
select
    (select count(*) from runs) as stored,
    (select count(*) from dated_runs where day is null) as undated,
    count(*) as runs,
    count(day) as dated,
    min(day) as first_day,
    max(day) as last_day
from chosen_runs
where true
    and run_id in (select run_id from run_providers where provider = $provider);
