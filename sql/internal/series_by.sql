-- Each run's series, given the labels that must be equal in it. Only a usual run may stand for its series.
create macro internal.series_by(label_keys) as table
with chosen as (
    select source_id, string_agg(key || '=' || value, ' ' order by key, value) as labelled
    from labels
    where list_contains(label_keys::varchar[], key)
    group by source_id
)
select
    run_id, command, workspace, unit, started_at, outcome, duration_ms, lengths.resolution_ms,
    concat_ws(' ', coalesce(command, 'unknown'), 'workspace=' || workspace, 'unit=' || unit, labelled) as series,
    started_at is not null and duration_ms is not null and outcome in ('success', 'unknown')
        and not coalesce(is_length_lower_bound, false) and run_id not in (select run_id from internal.cut_runs) as is_usual
from runs
join internal.run_lengths lengths using (run_id)
left join chosen using (source_id);
