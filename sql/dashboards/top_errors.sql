-- Which errors keep coming back?
with chosen as (from internal.chosen_errors($filters) where internal.allows($category, category))
select *, last_seen_at::date as last_seen
from internal.error_signatures_of('chosen')
order by reports desc, runs desc, signature;
