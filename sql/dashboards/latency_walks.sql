-- Which walks have resource visits? The one with most work first.
select walk, count(*) as visits
from chosen_visits
where walk is not null
group by walk
order by sum(work_ms) desc nulls last, walk;
