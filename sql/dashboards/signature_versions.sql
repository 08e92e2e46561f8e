-- In which releases of its program was a signature seen?
select program, program_version as version, count(distinct report) as reports, count(distinct run_id) as runs
from same_signature
group by program, program_version
order by internal.version_key(program_version) nulls last;
