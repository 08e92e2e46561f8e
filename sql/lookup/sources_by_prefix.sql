-- One row per source whose id starts with $prefix.
select source_id as id, path as note
from sources
where starts_with(source_id, $prefix) and $prefix <> ''
order by source_id
