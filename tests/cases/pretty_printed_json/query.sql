select address, summary, config_file, config_line from errors
