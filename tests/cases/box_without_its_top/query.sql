select address, config_line, category, signature from errors
