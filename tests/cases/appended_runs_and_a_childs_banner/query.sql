select first_line, tool, version, command, outcome, started_at, utc_offset_minutes,
    (select count(*) from panics where panics.run_id = runs.run_id) as panics
from runs order by first_line
