-- Did a resource type get slower from one release to the next? In release order within each action and program.
with chosen as (
    select *, {
        program: if($by = 'provider', provider, tool),
        version: if($by = 'provider', provider_version, version),
        clock: resolution_ms
    } as part
    from internal.chosen_visits($filters)
    where walk = $walk and resource_type = $resource_type
)
select part.program, part.version, * exclude (part, failed_ms) replace (part.clock as resolution_ms)
from internal.walk_latency_of('chosen')
where part.program is not null and part.version is not null
order by action nulls last, part.program desc, internal.version_key(part.version), part.clock;
