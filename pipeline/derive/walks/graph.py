"""The dependencies between a walk's visits, and what follows from them: missing ends, and the critical path.

The edges come from the last graph dump above the walk (see grammar/graph_dumps.py), or else from lines such as:

  vertex "acme_vm.a", got dep: "acme_disk.a"                  0.6.3 to 0.8, when the dependency has finished
  dag/walk: added edge: "acme_vm.a" waiting on "acme_disk.a"  0.9 to 0.12
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from pipeline.derive.walks.model import APPLYING_WALKS, Visit, Walk, Walks
from pipeline.derive.walks.status import UPPER_BOUND, End, Endings
from pipeline.grammar.graph_dumps import Dependencies, read_graph
from pipeline.runs.run import NEVER, Run, between
from pipeline.scan.messages.graph import Dependency, EdgeAdded, GotDep, GraphDumped


@dataclass(frozen=True)
class Graph:
    walk: Walk
    edges: list[tuple[Visit, Visit]]  # The dependent, then its dependency.
    edges_from: str | None
    got_deps: list[GotDep]
    unreadable_dump: GraphDumped | None  # The walk's dump, if it has one that could not be used.


def read_graphs(run: Run, walks: Walks, endings: Endings) -> list[Graph]:
    """One for each walk whose visits are logged."""
    logged = [walk for walk in walks.walks if any(visit.is_logged for visit in walk.visits)]
    graphs, after_last_walk = [], 0
    for walk, following in zip_longest(logged, logged[1:]):
        start, stop = walk.start.seq, following.start.seq if following else NEVER
        got_deps = between(run.of(GotDep), start, stop)
        dump = next(reversed(between(run.of(GraphDumped), after_last_walk, start)), None)
        dumped = read_graph(run.continuation(dump)) if dump else None
        # A log that lost lines may have lost the final dump, and kept one of a half-built graph. The `root` vertex is
        # added near the end of a build, so a dump that has it is trusted.
        if dumped is not None and _covers(dumped, walk) and not (walks.is_torn and "root" not in dumped):
            graphs.append(Graph(walk, _edges(walk, dumped, endings), "graph_dump", got_deps, None))
        else:
            added = between(run.of(EdgeAdded), start, stop)
            lines = got_deps or added
            edges = _edges(walk, _dependencies_in(lines), endings)
            graphs.append(Graph(walk, edges, "edge_lines" if lines else None, got_deps, dump))
        after_last_walk = walk.visits[-1].start.seq + 1
    return graphs


def _covers(dumped: Dependencies, walk: Walk) -> bool:
    """Whether the dump has all the walk's resources. If not, it is cut short, or is of another graph."""
    return all(v.name in dumped for v in walk.visits if v.is_resource and v.is_logged and v.container is None)


def _dependencies_in(lines: Sequence[Dependency]) -> Dependencies:
    found: Dependencies = defaultdict(list)
    for event in lines:
        found[event.vertex].append(event.dependency)
    return found


def _edges(walk: Walk, named: Dependencies, endings: Endings) -> list[tuple[Visit, Visit]]:
    """Turns edges between names into edges between the visits of the main graph, leaving out its subgraphs."""
    outer: dict[str, Visit] = {}
    for visit in walk.visits:
        # Each subgraph has a vertex named `root` too. The main graph's is the last to be visited.
        if visit.container is None and visit.is_logged and (visit.name == "root" or visit.name not in outer):
            outer[visit.name] = visit
    edges = []
    for name, dependencies in named.items():
        if dependent := outer.get(name):
            found = [outer[dependency] for dependency in dict.fromkeys(dependencies) if dependency in outer]
            # A `root` that started before its dependencies were done is a subgraph's after all.
            if name != "root" or all(endings.finish(dependency) < dependent.start.seq for dependency in found):
                edges += [(dependent, one) for one in found if one.start.seq < dependent.start.seq]
    return edges


def with_implied_ends(graphs: Sequence[Graph], endings: Endings) -> Endings:
    """Adds the ends that old releases do not log: those of visits before 0.6.7, and of containers up to 0.11."""
    if not graphs:
        return endings
    inferred = {visit: end for graph in graphs for visit, end in _ends_by_dependents(graph, endings).items()}
    last_instances: dict[Visit, Visit] = {}
    result = replace(endings, inferred=inferred, last_instances=last_instances)
    for graph in graphs:
        for visit in reversed(graph.walk.visits):  # Inner containers first.
            if visit.children and visit.node_type is None:
                last_instances[visit] = max(
                    visit.children, key=lambda child: end.seq if (end := result.end(child).event) else NEVER
                )
    return result


def _ends_by_dependents(graph: Graph, endings: Endings) -> dict[Visit, End]:
    """For a visit with no end line: the first `got dep` that names it, or else the first start of a dependent.

    The second is only an upper bound, since the dependent may have been waiting for something else too.
    """
    endless = {visit for visit in graph.walk.visits if visit.end is None and endings.status(visit) == "unknown"}
    named: dict[str, list[Visit]] = defaultdict(list)
    for visit in endless:
        if visit.is_logged:
            named[visit.name].append(visit)
            if visit.container and visit.address.module:  # A subgraph's lines leave the module out.
                named[visit.name.removeprefix(f"{visit.address.module}.")].append(visit)
    ends: dict[Visit, End] = {}
    for event in graph.got_deps:
        for visit in named.get(event.dependency, ()):
            if visit.start.seq < event.seq:
                ends.setdefault(visit, End(event, "got_dep"))
    for dependent, dependency in sorted(graph.edges, key=lambda edge: edge[0].start.seq) if named else ():
        for visit in _with_descendants(dependency):
            if visit in endless and visit.start.seq < dependent.start.seq:
                ends.setdefault(visit, End(dependent.start, UPPER_BOUND))
    return ends


def _with_descendants(visit: Visit) -> Iterator[Visit]:
    yield visit
    for child in visit.children:
        yield from _with_descendants(child)


def critical_path(graph: Graph, endings: Endings) -> list[Visit]:
    """The chain of resources that set the walk's length, first to last. Empty if edges or ends are missing.

    It starts from the resource that finished last, and goes back each time to the dependency that finished last.
    """
    resources = [visit for visit in graph.walk.visits if visit.is_resource and visit.is_logged]
    busy = [visit for visit in resources if visit.applying or graph.walk.kind not in APPLYING_WALKS]
    if not (graph.edges and resources) or any(
        endings.end(visit).timed_by in (None, UPPER_BOUND) and endings.status(visit) != "unfinished" for visit in busy
    ):
        return []
    dependencies: dict[Visit, list[Visit]] = defaultdict(list)
    for dependent, dependency in graph.edges:
        dependencies[dependent].append(dependency)

    chain = []
    visit: Visit | None = max(resources, key=endings.finish)
    while visit:
        # Edges join the vertices of the main graph. So go down to the instance that finished last, and up again.
        visit = endings.last_to_finish(visit)
        if visit.is_resource:
            chain.append(visit)
        while visit.container:
            visit = visit.container
        visit = max(dependencies.get(visit, ()), key=endings.finish, default=None)
    return chain[::-1]
