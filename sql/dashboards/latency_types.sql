-- Which resource types have timed visits in a walk? The one seen in most releases first.
select resource_type
from chosen_visits
where work_ms is not null and resource_type is not null
group by resource_type
order by count(distinct (tool, version)) desc, sum(work_ms) desc, resource_type;
