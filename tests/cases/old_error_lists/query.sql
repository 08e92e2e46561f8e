select address, summary from errors order by position
