select outcome from runs
