-- The runs that pass a chart's filters. A run that began before the first day still passes if it crashed on a chosen day.
create macro internal.chosen_runs(filters) as table
from internal.matching_runs(filters)
where (
        internal.is_within(filters, day)
        or run_id in (select run_id from main.panics where internal.is_within(filters, logged_at))
    )
    and (
        filters['provider'] is null
        or run_id in (select run_id from internal.chosen_providers where provider = filters['provider'])
    );
