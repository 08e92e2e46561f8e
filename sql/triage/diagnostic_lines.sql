-- One row per line of the error that the console shows at $line of $run, down to the end of its box or the next
-- error. Lines of TF_LOG that were printed in between are left out.
with below as (
    select line_no, text, line_no = $line as is_anchor
    from lines
    where run_id = $run and line_no between $line and $line + 500 and (level is null or line_no = $line)
),
ends as (select min(line_no) as end_line from below where not is_anchor and regexp_matches(text, '[╵╷]|^\W*Error: '))
select line_no, text, is_anchor
from below, ends
where line_no < end_line or end_line is null
order by line_no
limit 24
