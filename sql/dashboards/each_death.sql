-- Which plugin deaths came during one operation and eval node, or in one plugin version? Latest first.
select run_id, day, file, line_no, plugin, plugin_version, cause, operation, eval_node, eval_node_missing
from internal.chosen_by_plugin($filters, 'provider_failures')
where internal.allows($operation, operation)
    and internal.allows($eval_node, eval_node)
    and internal.allows($eval_node_missing, eval_node_missing)
    and internal.allows($plugin, plugin)
    and internal.allows($plugin_version, plugin_version)
order by day desc nulls last, run_id, line_no;
