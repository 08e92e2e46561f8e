-- Their calls to providers.
select *
from rpcs
where run_id in (select run_id from chosen_runs)
    and plugin = $provider
