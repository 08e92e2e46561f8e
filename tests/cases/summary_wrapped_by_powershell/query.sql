select summary from errors
