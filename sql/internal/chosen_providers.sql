-- One row per run and provider that it used, for the Provider filter and its menu.
-- A plan's console output may name no provider, so the resource types count too: `aws_vpc` means `aws`.
create view internal.chosen_providers as
with typed as (
    select run_id, resource_type from main.vertices where kind = 'resource'
    union select run_id, resource_type from main.changes
    union select run_id, resource_type from main.drifts
    union select run_id, resource_type from main.warnings
)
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
from (select run_id, split_part(resource_type, '_', 1) as prefix from typed)
left join internal.type_providers using (run_id, prefix)
union
select run_id, nullif(regexp_extract(failed_program, '^terraform-provider-(.+)', 1), '') from main.errors;
