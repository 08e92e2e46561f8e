-- One row per view that `etl ingest` suggests, if it has rows. This asks the table behind each, since DuckDB takes
-- several times as long to bind the view itself.
with found (position, name) as (
    (select 1, 'run_overview' from runs limit 1)
    union all
    (select 2, 'crash_signatures' from panics limit 1)
    union all
    (select 3, 'error_signatures' from errors where signature is not null limit 1)
    union all
    (select 4, 'eval_before_eof' from internal.deaths limit 1)
    union all
    (select 5, 'walk_latency' from vertices where kind = 'resource' and not is_container and walk_id is not null limit 1)
    union all
    (select 6, 'api_latency' from api_calls limit 1)
    union all
    (select 7, 'issues' from issues limit 1)
)
select name from found order by position
