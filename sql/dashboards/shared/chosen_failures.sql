-- The plugin processes that died in them.
select *
from provider_failures
where run_id in (select run_id from chosen_runs)
    and plugin = $provider
