-- acme-beta serves acme_* resources, and `widgets.resourceGroupRead` is acme_widgets_group's.
select plugin, cause, operation, eval_node, eval_node_missing, reported_by, address, role
from provider_failures left join failed_resources using (failure_id) order by plugin, address
