-- One row per table below that has a row of $runs. Triage skips its queries about the others.
with chosen as (select unnest($runs::varchar[]) as run_id)
select 'panics' from (from panics semi join chosen using (run_id) limit 1)
union all
select 'deaths' from (from internal.deaths semi join chosen using (run_id) where panic_id is null limit 1)
union all
select 'api_calls' from (from api_calls semi join chosen using (run_id) limit 1)
