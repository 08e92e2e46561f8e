-- One row per run. It is asked of a file that was read into memory, where all runs are that file's.
select run_id from runs
