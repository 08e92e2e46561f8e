select command, outcome, errors from run_overview
