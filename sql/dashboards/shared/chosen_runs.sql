-- The runs that pass the filters.
select run_id, source_id, tool, version, day
from dated_runs
where true
    and tool = $tool
    and version = $version
    and day >= $since
    and day <= $until
