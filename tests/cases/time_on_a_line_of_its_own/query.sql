select summary, detail from errors
