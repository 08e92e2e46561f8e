-- One row per kind of clock that times one of $runs.
select distinct clock from runs where run_id in (select unnest($runs::varchar[])) and clock is not null
