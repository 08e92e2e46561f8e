-- The rows of `error_reports` that pass a chart's filters. An error is a provider's if it is put down to that provider,
-- or if its own record in the log names it.
create macro internal.chosen_errors(filters) as table
from error_reports
where run_id in (select run_id from internal.matching_runs(filters))
    and internal.is_within(filters, seen_at)
    and (
        internal.allows('terraform-provider-' || filters['provider'], program)
        or error_id in (select error_id from internal.errors_naming(filters['provider']))
    );
