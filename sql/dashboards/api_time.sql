-- Which API operations cost the most time?
with chosen as (from internal.chosen_by_plugin($filters, 'api_calls') where internal.allows($run_id, run_id))
from internal.api_latency_of('chosen');
