-- One row per run among $runs that may have been waiting for something where its log ends: it has no outcome, was
-- interrupted, or has a dump of its goroutines. $dumps are the message classes of such dumps.
with dumps as (select run_id from panics where run_id in (select unnest($runs)) and list_contains($dumps, message_class))
select run_id, run_id in (from dumps) as has_dump, epoch_ms(ended_at - started_at) as length_ms
from runs
where run_id in (select unnest($runs)) and (outcome in ('unknown', 'interrupted') or has_dump)
order by source_id, first_line
