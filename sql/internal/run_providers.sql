-- One row per run and provider that it used.
create view internal.run_providers as
select run_id, name as provider from internal.used_plugins where kind = 'provider'
union
select run_id, plugin from internal.deaths where kind = 'provider'
union
select run_id, plugin from main.panics where origin = 'provider'
union
select run_id, plugin from main.rpcs
union
select run_id, plugin from main.api_calls where plugin <> 'backend'
union
select run_id, coalesce(provider, prefix)
from (select distinct run_id, split_part(resource_type, '_', 1) as prefix from main.vertices where kind = 'resource')
left join internal.type_providers using (run_id, prefix);
