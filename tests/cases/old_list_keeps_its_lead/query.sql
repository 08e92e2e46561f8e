select summary, category, api_code from errors order by position
