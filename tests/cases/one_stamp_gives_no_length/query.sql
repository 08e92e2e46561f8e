select started_at, ended_at, duration_ms from run_overview join runs using (run_id, started_at)
