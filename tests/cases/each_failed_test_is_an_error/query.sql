select test_name, test_step, address, category, api_code from errors order by position
