-- Which resources have a diff in plan after plan? The filters are applied to the latest of those plans.
select *, first_seen_at::date as since
from internal.chosen_by_type($filters, 'recurring_changes')
order by plans desc, stack, address;
