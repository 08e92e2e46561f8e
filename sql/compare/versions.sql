-- One row each for core, `-parallelism` and every plugin that $run used, with its version or value.
select 'core' as name, tool || ' ' || version as version from runs where run_id = $run
union all
select '-parallelism', parallelism::varchar from runs where run_id = $run
union all
select kind || ' ' || name, version from internal.used_plugins where run_id = $run
