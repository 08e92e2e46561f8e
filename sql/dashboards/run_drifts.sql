-- What had changed outside Terraform before a run?
from drifts where run_id = $run_id order by line_no;
