select plugin, program, program_version, operation, eval_node, address, role, (select count(*) from runs) as runs
from provider_failures join panics using (panic_id, plugin) join failed_resources using (failure_id) order by address
