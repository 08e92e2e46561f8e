-- Which eval node or operation made the call that a provider died in?
select operation, eval_node, eval_node_missing,
    count(*) as failures, count(distinct run_id) as runs, count(*) / sum(count(*)) over () as share
from chosen_failures
group by operation, eval_node, eval_node_missing
order by failures desc, eval_node, operation, eval_node_missing;
