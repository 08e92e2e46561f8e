-- Which tools and versions can be chosen? Newest first.
select tool, version
from runs
where tool is not null
group by tool, version
order by tool desc, internal.version_key(version) desc;
