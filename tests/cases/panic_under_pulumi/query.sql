select program, hosted_by from panics
