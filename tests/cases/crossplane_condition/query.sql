select summary, detail, category, passed_on_by from errors
