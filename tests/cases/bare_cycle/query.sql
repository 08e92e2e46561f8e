select category, signature from errors
