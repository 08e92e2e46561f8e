-- One row per source that has labels.
create view internal.source_labels as
select source_id, string_agg(key || '=' || value, ', ' order by key) as run_labels from main.labels group by source_id;
