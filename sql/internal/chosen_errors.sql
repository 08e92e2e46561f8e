-- The rows of `error_reports` that pass a chart's filters. The Provider filter keeps those whose `program` it is.
create macro internal.chosen_errors(filters) as table
from error_reports
where run_id in (select run_id from internal.matching_runs(filters))
    and internal.is_within(filters, seen_at)
    and internal.allows('terraform-provider-' || filters['provider'], program);
