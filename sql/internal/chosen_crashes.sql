-- The rows of `crash_reports` that pass a chart's filters. The date filters go by the crash's time, not its run's.
-- `fullness` sorts panics by their number of stack frames, so that a page can show the most complete stack.
create macro internal.chosen_crashes(filters) as table
select crash_reports.*, (coalesce(frames, 0), panic_id) as fullness
from crash_reports
left join (
    select panic_id, len(string_split(stack, chr(10))) as frames from main.goroutines where is_crashing
) using (panic_id)
where run_id in (select run_id from internal.matching_runs(filters))
    and internal.is_within(filters, seen_at)
    and internal.allows(filters['provider'], plugin);
