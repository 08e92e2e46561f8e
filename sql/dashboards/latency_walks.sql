-- Which walks have resource visits? The one with most work first.
select walk
from internal.chosen_visits($filters)
where walk is not null
group by walk
order by sum(work_ms) filter (not is_upper_bound) desc nulls last, walk;
