select command, outcome from runs
