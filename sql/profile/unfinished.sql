-- One row per resource, or other vertex, that $run started and never finished. Those that hold up most come first.
select name, open_ms, open_resolution_ms, blocks, is_queued from unfinished_vertices where run_id = $run
