-- What is known of an error's signature?
select *, last_seen_at::date as last_seen
from error_signatures
where signature = (select signature from errors where error_id = $error_id);
