-- What was destroyed or replaced, or planned to be? Latest first.
from internal.chosen_by_type($filters, 'change_history')
where action in ('delete', 'replace')
order by seen_at desc nulls last, path desc, line_no;
