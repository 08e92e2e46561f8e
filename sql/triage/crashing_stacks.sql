-- One row per frame of the goroutine that crashed, for each of $panics, innermost first.
-- A stack overflow may print tens of thousands, so past the first 200 only those in the signature are given.
with chosen_frames as (
    from frames where panic_id in (select unnest($panics)) and (depth < 200 or signature_note like 'kept%')
),
crashing as (from goroutines where panic_id in (select unnest($panics)) and is_crashing)
select panic_id, depth, function, package, file, line, signature_note, is_truncated
from chosen_frames
join crashing using (panic_id, position)
order by depth
