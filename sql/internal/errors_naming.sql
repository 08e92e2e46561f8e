-- The errors whose own record in the log names a provider: in the field `tf_provider_addr`, or as the plugin that wrote it.
create macro internal.errors_naming(wanted) as table
select error_id, errors.run_id
from main.errors
join main.lines using (source_id, line_no)
where wanted is not null and wanted in (
    regexp_extract(text, 'tf_provider_addr\W+(?:[\w.-]+/)*([\w-]+)', 1),
    regexp_extract(process, 'terraform-provider-([a-z0-9-]+)', 1)
);
