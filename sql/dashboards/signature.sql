-- What is known of a panic's signature, and has it been seen in a release that should have the fix?
with example as (select signature, program from panics where panic_id = $panic_id),
since_fix as (
    select arg_max(program_version, internal.version_key(program_version)) as regressed_in,
        count(distinct run_id) as regressed_runs, max(seen_at)::date as last_regressed
    from regressions
    join example on (example.signature, example.program) is not distinct from (regressions.signature, regressions.program)
)
select known.*, last_seen_at::date as last_seen, since_fix.*
from crash_signatures as known
join example on (example.signature, example.program) is not distinct from (known.signature, known.program)
cross join since_fix;
