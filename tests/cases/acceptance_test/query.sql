select p.plugin, p.signature, operation, (select list(status order by line_no) from rpcs)::varchar as rpcs
from panics p join provider_failures using (panic_id)
