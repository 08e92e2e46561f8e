-- One row per resource that was being changed when one of $runs crashed.
select run_id, address, action from in_flight_at_crash where run_id in (select unnest($runs))
