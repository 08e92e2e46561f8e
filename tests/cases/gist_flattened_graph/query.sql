-- Read greedily, `acme_b.x` on the second line would be taken for the next vertex.
select one.name, other.name as depends_on
from edges join vertices one using (vertex_id) join vertices other on other.vertex_id = depends_on_id order by all
