select address, summary, detail from errors order by position
