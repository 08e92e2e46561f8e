select address, detail, category from errors
