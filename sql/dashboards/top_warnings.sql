-- Which warnings do these runs have? The filters decide which are listed, but the counts cover the whole store.
select *, last_seen_at::date as last_seen
from warning_signatures
where signature in (select signature from internal.chosen_by_type($filters, 'warnings'))
order by runs desc, occurrences desc, signature;
