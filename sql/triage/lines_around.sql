-- One row for $line of $source, and for up to eight lines on each side of it. TRACE lines are left out, since they
-- are mostly about other resources.
with near as (
    select line_no, text, line_no = $line as is_anchor
    from lines
    where source_id = $source and line_no between $line - 200 and $line + 200
        and (level is distinct from 'TRACE' or line_no = $line)
)
from near
qualify row_number() over (partition by sign(line_no - $line) order by abs(line_no - $line)) <= 8
order by line_no
