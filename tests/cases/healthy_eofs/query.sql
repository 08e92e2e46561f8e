select outcome, provider_failures, errors from run_overview
