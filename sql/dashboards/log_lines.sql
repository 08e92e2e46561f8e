-- What does a run's log say around one line?
select line_no, text
from lines
where source_id = (select source_id from runs where run_id = $run_id)
    and run_id = $run_id
    and line_no between $first_line and $last_line
order by line_no;
