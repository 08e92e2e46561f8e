-- What did a run warn of?
from warnings where run_id = $run_id order by line_no, summary;
