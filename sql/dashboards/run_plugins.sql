-- Which plugins did a run use, and did they die?
select name, kind, version, starts,
    (select count(*) from provider_failures where run_id = $run_id and plugin = name) as deaths,
    (
        select string_agg(distinct exit_error, ', ' order by exit_error)
        from plugin_processes as processes
        where run_id = $run_id and processes.name = plugins.name and processes.kind = plugins.kind
    ) as exit_errors
from plugins
where run_id = $run_id
order by deaths desc, starts desc, kind, name;
