select outcome, panics, provider_failures, (select list(kind order by line_no) from problems)::varchar as problems from run_overview
