-- What did a run change, or plan to? Deletes and replacements come first.
from changes
join (select run_id, command from runs) using (run_id)
where run_id = $run_id
order by action not in ('delete', 'replace'), line_no;
