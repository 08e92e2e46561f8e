-- In which releases of its program was a signature seen, and which panic in each has the most stack frames?
with chosen as (from internal.same_signature($filters, $panic_id))
select *, (select arg_max(panic_id, fullness) from chosen where program_version is not distinct from seen.version) as panic_id
from internal.crashes_by_version_of('chosen') as seen
order by internal.version_key(version) nulls last;
