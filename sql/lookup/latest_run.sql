-- One row: the run that started last. If `etl record` captured it along with others, the one of those that matters
-- most (see internal.run_weight). A recorded command that only prints, such as `terraform output`, is the last choice.
with weighed as (select *, internal.run_weight(command, outcome) as weight from runs),
started_last as (
    from weighed
    where started_at is not null
    order by recorded_at is not null and weight = 0, started_at desc, run_id
    limit 1
)
select weighed.run_id
from weighed
join started_last using (source_id)
where weighed.run_id = started_last.run_id or weighed.recorded_at = started_last.recorded_at
order by weighed.weight desc, weighed.started_at desc nulls last, weighed.run_id
limit 1
