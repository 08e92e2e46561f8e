-- Those with the signature and program of one panic.
select chosen_crashes.*
from chosen_crashes
join panics as example
    on example.signature is not distinct from chosen_crashes.signature
    and example.program is not distinct from chosen_crashes.program
where example.panic_id = $panic_id
