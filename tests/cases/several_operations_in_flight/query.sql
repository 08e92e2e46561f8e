-- With no stack, nothing says which of the two calls killed it.
select plugin, cause, operation, eval_node, eval_node_missing, reported_by, address, role
from provider_failures left join failed_resources using (failure_id) order by plugin, address
