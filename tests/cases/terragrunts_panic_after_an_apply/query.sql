select outcome, (select count(*) from panics) as panics, kind from runs join problems using (run_id)
