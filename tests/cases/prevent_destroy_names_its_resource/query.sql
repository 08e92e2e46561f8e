select address, config_file, config_line, category from errors
