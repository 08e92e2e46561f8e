-- The runs, each dated by its log, else by when its issue was opened.
select run_id, source_id, tool, version, coalesce(started_at, reported_at)::date as day
from runs
left join (select source_id, min(reported_at) as reported_at from locations group by source_id) using (source_id)
