-- One row per report of a source: each distinct issue URL, or else the source itself.
create view internal.reports as
with issues as (
    select source_id, url, any_value(title) as title, min(reported_at) as reported_at
    from main.locations
    where url is not null
    group by all
)
select source_id, coalesce(url, source_id) as report, url, title, reported_at, path
from main.sources
left join issues using (source_id);
