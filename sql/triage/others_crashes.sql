-- As stored_crashes.sql, without the crashes that only the report being triaged has. $own names that report.
select distinct signature, program, origin, message_class, fingerprint, fault
from panics
where run_id in (select run_id from internal.run_reports where report not in (select unnest($own)))
