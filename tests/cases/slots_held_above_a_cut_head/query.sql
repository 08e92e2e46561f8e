-- The one visit that the log shows is not alone: another began above the cut, and held the slot.
select address, wait_ms, work_ms from resource_timings
