-- Which warnings do these runs have? The filters choose the signatures, and all of their runs count.
select *, last_seen_at::date as last_seen
from warning_signatures
where signature in (select signature from internal.chosen_by_type($filters, 'warnings'))
order by runs desc, occurrences desc, signature;
