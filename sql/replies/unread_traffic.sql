-- Where a provider that has no row in api_calls first logs what looks like an HTTP request.
select min(line_no) as line_no
from problems
where run_id = $run and kind = 'unread_traffic'
group by run_id
