-- One row per run of $series that came before $run and can stand for the series. The latest comes first.
select run_id
from internal.series_by($same)
where series = $series and is_usual and (started_at < $started_at or started_at = $started_at and run_id < $run)
order by started_at desc, run_id desc
limit internal.series_limit('most_runs')
