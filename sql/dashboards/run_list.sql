-- Which runs pass the filters?
-- `also_has` lists the search words that occur in a run's resource addresses, providers or path.
with words as (select unnest($words::varchar[]) as word),
names as (
    select run_id, address as name from resource_timings
    union
    select run_id, unnest([providers, path]) from run_overview
),
mentions as (select run_id, list(distinct word) as also_has from names join words on contains(lower(name), word) group by all)
select run_id, day, tool, version, command, outcome, duration_ms, resolution_ms, is_length_lower_bound, resources,
    line_count as lines, file, unit, workspace, array_to_string(labels, ', ') as labels, signature, first_error,
    coalesce(also_has, []) as also_has
from internal.chosen_runs($filters)
join (select run_id, duration_ms, resources, signature, first_error from run_overview) using (run_id)
left join (select run_id, count(*) as line_count from lines group by run_id) using (run_id)
left join mentions using (run_id)
left join (select run_id, resolution_ms from internal.run_lengths) using (run_id)
order by
    case $order when 'length' then duration_ms when 'resources' then resources when 'lines' then line_count end desc nulls last,
    day desc nulls last, started_at desc nulls last, run_id;
