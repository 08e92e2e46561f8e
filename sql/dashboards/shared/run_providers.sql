-- The providers that each run used.
select run_id, name as provider from plugins where kind = 'provider' and (starts > 0 or path is null)
union
select run_id, plugin from provider_failures
union
select run_id, plugin from panics where origin = 'provider'
union
select run_id, plugin from rpcs
union
select run_id, coalesce(provider, prefix)
from (select distinct run_id, split_part(resource_type, '_', 1) as prefix from resource_timings)
left join type_providers using (run_id, prefix)
