-- Which warnings do we have, how often, and in which stacks, types and versions?
-- One row per warning signature, in the most runs first.
create view warning_signatures as
with seen as (
    select warnings.*, stack, seen_at, version, provider || ' ' || provider_version as provider
    from warnings
    join (select run_id, version from runs) using (run_id)
    join internal.run_stacks using (run_id)
    left join internal.type_providers as providers
        on providers.run_id = warnings.run_id and prefix = split_part(resource_type, '_', 1)
)
select
    signature,                                      -- The masked summary, the resource type and the argument.
    count(distinct run_id) as runs,                 -- Runs that show it.
    sum(occurrences)::bigint as occurrences,        -- In all of them.
    bool_or(regexp_matches(concat(summary, detail), '(?i)deprecat')) as is_deprecation,  -- By its own words.
    any_value(resource_type) as resource_type,      -- The type of the resources that it names.
    list_sort(list_distinct(list(stack))) as stacks,  -- Workspaces, units and the labels that runs share.
    list_sort(list_distinct(list(provider))) as providers,  -- The type's provider and its versions, where logs show them.
    list_sort(list_distinct(list(version))) as core_versions,  -- Of Terraform or OpenTofu.
    min(seen_at) as first_seen_at,                  -- By the logs, else by when the comments or issues were written.
    max(seen_at) as last_seen_at,                   -- Likewise.
    min(detail) as detail,                          -- One of its explanations, which often says what to use instead.
    first(run_id order by seen_at desc nulls last, run_id) as run_id  -- The latest, for `etl show`.
from seen
group by signature
order by runs desc, occurrences desc, signature;
