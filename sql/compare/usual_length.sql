-- At most one row: the usual length of $runs, with the columns and the rules of usual_times.sql.
with summary as (
    select median(duration_ms) as ms, max(resolution_ms) as resolution_ms, count(*) as runs,
        list(duration_ms::double) as times
    from internal.run_lengths
    where run_id in (select unnest($runs::varchar[])) and duration_ms is not null
)
select 'run' as name, ms, resolution_ms, 1 as things, null as kind, runs,
    if(runs >= internal.series_limit('least_runs'), internal.spread(times), null) as spread_ms,
    internal.series_limit('noise_ms') as noise_ms
from summary
where runs > 0 and runs >= least(internal.series_limit('least_runs'), len($runs::varchar[]))
