-- How does the length of one run compare with the earlier runs of its series?
from run_trends_by($keys::varchar[]) where run_id = $run_id;
