-- Their panics, once for each report.
select crash_reports.*, plugin
from crash_reports
join (select panic_id, plugin from panics) using (panic_id)
where run_id in (select run_id from chosen_runs)
    and plugin = $provider
