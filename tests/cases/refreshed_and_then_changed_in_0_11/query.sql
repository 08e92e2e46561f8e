select address, action, status from vertices order by line_no
