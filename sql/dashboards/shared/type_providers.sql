-- A type's prefix names its provider: `google_` is google-beta's in a run that has only that one.
select run_id, split_part(name, '-', 1) as prefix, min(name) as provider, min(version) as provider_version
from plugins
where kind = 'provider'
group by run_id, prefix
having count(*) = 1
