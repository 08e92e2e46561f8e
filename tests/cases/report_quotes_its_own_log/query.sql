-- The quote and the log show one crash. The comment is someone else's run.
select first_line, tool, version, command, outcome, started_at, utc_offset_minutes,
    (select count(*) from panics where panics.run_id = runs.run_id) as panics
from runs order by first_line
