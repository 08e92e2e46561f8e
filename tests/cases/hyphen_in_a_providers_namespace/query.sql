select address, failed_program from errors
