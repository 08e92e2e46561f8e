-- In 0.15 and 1.0 no line ties an error to a vertex.
select cause, rpc, address, role, status
from provider_failures join failed_resources using (failure_id) join vertices using (vertex_id, address) order by address
