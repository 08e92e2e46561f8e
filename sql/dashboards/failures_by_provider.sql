-- Which providers die, in which versions?
-- One row per provider and version: the provider with most deaths first, then in release order.
select
    plugin,
    plugin_version,
    count(*) as failures,
    count(*) filter (cause in ('panic', 'fatal_error')) as crashed,
    count(*) filter (cause in ('killed', 'signal', 'signal_dump')) as signalled,
    count(*) filter (operation = 'start' and cause not in ('panic', 'fatal_error', 'killed', 'signal', 'signal_dump'))
        as unstarted,
    count(distinct run_id) as runs
from internal.chosen_by_plugin($filters, 'provider_failures')
group by plugin, plugin_version
order by sum(count(*)) over (partition by plugin) desc, plugin, internal.version_key(plugin_version) nulls last;
