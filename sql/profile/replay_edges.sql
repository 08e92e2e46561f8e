-- One row per dependency between two vertices of $walk.
select vertex_id, depends_on_id from edges where walk_id = $walk
