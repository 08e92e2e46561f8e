select outcome, summary from runs join errors using (run_id)
