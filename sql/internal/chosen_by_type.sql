-- The rows of a table or view with `run_id` and `resource_type` that pass a chart's filters, with their run's day and file.
-- A row's provider is told from its type: `aws_vpc` belongs to `aws`.
create macro internal.chosen_by_type(filters, typed_rows) as table
select * exclude (prefix)
from (select *, split_part(resource_type, '_', 1) as prefix from query_table(typed_rows))
join (select run_id, day, file from internal.matching_runs(filters)) using (run_id)
left join (select run_id, prefix, provider from internal.type_providers) using (run_id, prefix)
where internal.is_within(filters, day) and internal.allows(filters['provider'], coalesce(provider, prefix));
