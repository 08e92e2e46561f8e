-- The providers that each run used.
select run_id, name as provider from plugins where kind = 'provider' and (starts > 0 or path is null)
union
select run_id, plugin from provider_failures
union
select run_id, split_part(resource_type, '_', 1) from resource_timings
