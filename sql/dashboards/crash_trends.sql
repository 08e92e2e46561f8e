-- Which of these crashes are new, rising or back? Those that are back come first, then the most reported.
select trends.*, last_seen_at::date as last_seen, panic_id
from crash_trends as trends
join (
    select signature, program, arg_max(panic_id, fullness) as panic_id from internal.chosen_crashes($filters) group by all
) as chosen on (chosen.signature, chosen.program) is not distinct from (trends.signature, trends.program)
where state in ('regressed', 'new', 'rising')
order by state <> 'regressed', recent_reports desc, state <> 'rising', trends.signature, trends.program;
