-- One row per plugin of $runs that died, or failed to start, and left no stack trace.
with deaths as (select failure_id, program, kind from internal.deaths)
select failure_id, run_id, line_no, plugin, plugin_version, cause, exit_error, operation, rpc, evidence,
    coalesce(program, 'terraform-provider-' || plugin) as program,  -- A store from an older release has no `program`.
    deaths.kind
from provider_failures
join deaths using (failure_id)
where run_id in (select unnest($runs)) and panic_id is null
order by line_no
