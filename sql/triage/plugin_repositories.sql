-- One row per source of $runs and plugin repository that it mentions, as `owner/terraform-provider-name`.
-- The surest come first: a provider's address says who publishes it, but a path in a stack may be of someone's fork.
with own as (select source_id from runs where run_id in (select unnest($runs))),
addresses as (
    select source_id, run_id, 1 as rank, address as text from plugins
    union all
    select source_id, run_id, 2, concat_ws(' ', address, summary, detail) from errors
),
paths as (
    select source_id, panic_id, 3 as rank, concat_ws(' ', stack, created_by) as text from goroutines
    union all
    select source_id, panic_id, 4, file from frames
),
names as (
    -- registry.terraform.io/hashicorp/aws is published from the repository hashicorp/terraform-provider-aws.
    select source_id, run_id, rank,
        replace(
            unnest(regexp_extract_all(text, 'registry\.(?:terraform\.io|opentofu\.org)/(\w[\w-]*/[\w-]+)', 1)),
            '/', '/terraform-provider-'
        ) as name
    from addresses
    semi join own using (source_id)
    union all
    -- github.com/hashicorp/terraform-provider-aws/internal/service/s3.resourceBucketRead
    select source_id, run_id, rank, unnest(regexp_extract_all(text, 'github\.com/([\w.-]+/terraform-provi[a-z]+-[\w-]+)', 1))
    from paths
    semi join own using (source_id)
    join panics using (source_id, panic_id)
)
select source_id, name, list(distinct run_id) as run_ids
from names
group by source_id, name
order by min(rank), name
