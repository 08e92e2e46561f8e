-- One row per run and provider by which the filter Provider finds it. A console's plan names providers only by its types.
create view internal.chosen_providers as
with typed as (
    select run_id, resource_type from main.changes
    union select run_id, resource_type from main.drifts
    union select run_id, resource_type from main.warnings
)
select run_id, provider from internal.run_providers
union
select run_id, coalesce(provider, prefix)
from (select run_id, split_part(resource_type, '_', 1) as prefix from typed)
left join internal.type_providers using (run_id, prefix)
union
select run_id, nullif(regexp_extract(failed_program, '^terraform-provider-(.+)', 1), '') from main.errors;
