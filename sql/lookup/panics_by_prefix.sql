-- One row per panic whose id starts with $prefix.
select panic_id as id, signature as note
from panics
where starts_with(panic_id, $prefix) and $prefix <> ''
order by line_no, panic_id
