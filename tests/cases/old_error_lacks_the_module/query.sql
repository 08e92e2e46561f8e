select address from errors
