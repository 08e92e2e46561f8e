-- The rows of `error_reports` that pass a chart's filters. The Provider filter keeps an error if that provider is
-- its `program`, or if the error's own line in the log names the provider.
create macro internal.chosen_errors(filters) as table
from error_reports
where run_id in (select run_id from internal.matching_runs(filters))
    and internal.is_within(filters, seen_at)
    and (
        internal.allows('terraform-provider-' || filters['provider'], program)
        or error_id in (select error_id from internal.errors_naming(filters['provider']))
    );
