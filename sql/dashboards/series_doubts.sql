-- Is a run being compared with runs of another configuration?
-- One row for each of `runs` that has earlier runs in its series. `of_other_stacks` counts the earlier runs whose
-- labels name another stack. `unrelated` counts those that have resources, but share no address with this run.
with members as materialized (
    from internal.series_by($keys::varchar[]) join (select run_id, stack from internal.run_stacks) using (run_id)
),
pairs as materialized (
    select own.run_id, other.run_id as earlier_id, own.stack is distinct from other.stack as is_other_stack
    from members as own
    join members as other
        on other.series = own.series and other.is_usual and (other.started_at, other.run_id) < (own.started_at, own.run_id)
    where own.run_id in (select unnest($runs::varchar[]))
    qualify row_number() over (partition by own.run_id order by other.started_at desc, other.run_id desc)
        <= internal.series_limit('most_runs')
),
resources as (
    select run_id, list(distinct address) as addresses
    from vertices
    where kind = 'resource' and run_id in (select unnest([run_id, earlier_id]) from pairs)
    group by run_id
)
select pairs.run_id, count(*) as earlier_runs, count(*) filter (is_other_stack) as of_other_stacks,
    count(*) filter (not list_has_any(own.addresses, other.addresses)) as unrelated
from pairs
left join resources as own on own.run_id = pairs.run_id
left join resources as other on other.run_id = earlier_id
group by pairs.run_id;
