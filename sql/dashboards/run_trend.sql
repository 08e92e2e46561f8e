-- How does one run stand against its series?
from run_trends_by($keys::varchar[]) where run_id = $run_id;
