-- The rows of a table or view with `run_id` and `plugin` that pass a chart's filters, with their run's day and file.
create macro internal.chosen_by_plugin(filters, plugin_rows) as table
from query_table(plugin_rows)
join (select run_id, day, file from internal.matching_runs(filters)) using (run_id)
where internal.is_within(filters, day) and internal.allows(filters['provider'], plugin);
