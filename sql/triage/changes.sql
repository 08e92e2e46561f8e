-- One row per change of $runs. Deletes and replacements come first.
select run_id, line_no, address, module, resource_type, action, reason, changed_attributes, forced_by, moved_from,
    is_import, is_deposed, result
from changes
where run_id in (select unnest($runs))
order by run_id, list_position(['delete', 'replace', 'forget', 'update', 'create', 'import', 'move'], action), line_no
