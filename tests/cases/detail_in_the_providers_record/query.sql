select address, summary, detail, category from errors
