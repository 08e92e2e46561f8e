-- Which crashes are reported most, and when were they seen?
-- `also_has` lists the search words that occur in a signature's panic messages, or in the crashing goroutines' frames.
with chosen as (from internal.chosen_crashes($filters)),
span as (
    select date_diff('day', min(seen_at), max(seen_at)) as days,
        case
            when days > 3000 then 'year'
            when days > 1000 then 'quarter'
            when days > 210 then 'month'
            when days > 35 then 'week'
            else 'day'
        end as period
    from chosen
),
periods as (
    select signature, program, date_trunc(period, seen_at)::date as day, count(distinct report) as reports,
        max(fullness) as fullness
    from chosen, span
    group by all
),
trends as (
    select signature, program,
        list({day: day, reports: reports} order by day) filter (day is not null) as trend,
        coalesce(max(reports) filter (day is null), 0) as undated,
        max(fullness)[2] as panic_id
    from periods
    group by all
),
texts as (
    select panic_id, message as text from panics
    union
    select panic_id, concat(function, ' ', file, ':', line)
    from frames
    semi join (from goroutines where is_crashing) using (panic_id, position)
),
mentions as (
    select signature, program, list(distinct word order by word) as also_has
    from chosen
    join texts using (panic_id)
    join (select unnest($words::varchar[]) as word) on contains(lower(text), word)
    group by all
)
select signatures.*, panic_id, last_seen_at::date as last_seen, undated, period, trend, coalesce(also_has, []) as also_has
from internal.crash_signatures_of('chosen') as signatures
join trends on trends.signature is not distinct from signatures.signature
    and trends.program is not distinct from signatures.program
left join mentions on mentions.signature is not distinct from signatures.signature
    and mentions.program is not distinct from signatures.program
cross join span
order by reports desc, runs desc, signatures.signature, signatures.program;
