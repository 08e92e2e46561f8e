-- The diff of `b` was answered before the crash, and the stack is in shared code.
select plugin, cause, operation, eval_node, eval_node_missing, reported_by, address, role
from provider_failures left join failed_resources using (failure_id) order by plugin, address
