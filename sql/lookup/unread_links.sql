-- One row per link in the issue at $url that gave no log, with the reason.
select linked_file, reason
from linked_logs
where lower(issue) = $url and source_id is null
order by linked_file, reason
