-- At most one row: the last API call of $run that got no response or, if all did, its last call.
select service, operation, outcome, is_throttled, poll_no, line_no
from api_calls
where run_id = $run and plugin is distinct from 'backend'
order by outcome = 'unanswered' desc, line_no desc
limit 1
