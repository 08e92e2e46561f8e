select address, summary, api_code, category from errors
