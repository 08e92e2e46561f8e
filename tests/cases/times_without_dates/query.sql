-- Terragrunt keeps the time of day only, and this run passes midnight.
select runs.started_at as run_at, vertices.started_at, wait_ms, work_ms from runs join vertices using (run_id)
