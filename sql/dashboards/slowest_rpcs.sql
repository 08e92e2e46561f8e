-- Which calls of one kind took longest?
select run_id, day, file, line_no, address, status, duration_ms
from internal.chosen_by_plugin($filters, 'rpcs')
left join (select vertex_id, address from vertices) using (vertex_id)
where internal.allows($plugin, plugin) and internal.allows($rpc, rpc) and internal.allows($resource_type, resource_type)
order by duration_ms desc nulls last, run_id, line_no;
