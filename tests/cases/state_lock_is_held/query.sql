select summary, category, signature from errors
