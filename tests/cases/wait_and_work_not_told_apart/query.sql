-- Two visits for one slot, and no line says which had it.
select walk, address, action, duration_ms, wait_ms, work_ms, timed_by from resource_timings order by walk, address, offset_ms
