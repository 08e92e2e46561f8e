select name, action, status from vertices order by line_no
