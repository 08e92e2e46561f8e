-- Makes one row per run among $runs, with its report: the issue at $url, else the oldest. `as_reported.sql` reads it.
create temp table chosen as
from internal.run_reports
where run_id in (select unnest($runs))
qualify row_number() over (partition by run_id order by lower(report) <> $url, reported_at, report) = 1;
