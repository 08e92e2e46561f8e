select address, action, result from changes
