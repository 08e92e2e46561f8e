-- Which run does a walk belong to?
select run_id, walk from walks where walk_id = $walk_id;
