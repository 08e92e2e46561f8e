-- One row per issue in which one of $sources was pasted.
select distinct url from locations where source_id in (select unnest($sources)) and url is not null
