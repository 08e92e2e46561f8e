-- Which eval node or operation made the call that a provider died in?
with chosen as (from internal.chosen_by_plugin($filters, 'provider_failures'))
from internal.eval_before_eof_of('chosen');
