-- At most one row: the first line of $run that looks like an HTTP request, from a provider with no row in `api_calls`.
select min(line_no) as line_no
from problems
where run_id = $run and kind = 'unread_traffic'
group by run_id
