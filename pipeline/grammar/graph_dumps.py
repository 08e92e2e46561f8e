"""Reads the graph that a TRACE log dumps after a transform into each vertex's dependencies.

  aws_instance.web - *terraform.NodeApplyableResourceInstance
    aws_subnet.a - *terraform.NodeApplyableResourceInstance
  aws_subnet.a - *terraform.NodeApplyableResourceInstance

A vertex waits for those that are indented below it. Before 0.6.15 the lines have no ` - TYPE`.
"""

from collections.abc import Sequence

Dependencies = dict[str, list[str]]  # By vertex.


def read_graph(lines: Sequence[str]) -> Dependencies | None:
    """None if the dump lacks some of its vertices, or could be read in more than one way."""
    is_typed = any(" - *" in line for line in lines[:5])
    # Console text may be mixed into the dump. A line of the dump has " - TYPE", or in an old release has no ": ".
    entries = [line for line in lines if (" - " in line if is_typed else line.strip(" \t-") and ": " not in line)]
    names = [(line.rpartition(" - ")[0] if is_typed else line).strip() for line in entries]
    indents = [len(line) - len(line.lstrip()) for line in entries]
    if len(set(indents)) <= 1:
        return _read_flattened(names, [line.strip() for line in entries])
    graph: Dependencies = {}
    dependencies: list[str] = []
    for name, indent in zip(names, indents, strict=True):
        if indent <= indents[0]:
            dependencies = graph.setdefault(name, [])
        else:
            dependencies.append(name)
    return graph if graph.keys() >= set(names) else None


def _read_flattened(names: Sequence[str], lines: Sequence[str]) -> Dependencies | None:
    """Reads a dump that lost its indents, as it does when it is copied from a web page.

    Terraform prints each vertex once, in sorted order, and below it its dependencies, also sorted. So `a b c b c c` can
    only mean that a waits for b and c, and b for c. The first `b` might have been the next vertex, which only the later
    lines rule out. So every possible split is followed, and the result is None unless exactly one fits.
    """
    vertices = sorted(set(names))
    # stages[i] maps each line on which the i-th vertex may stand to the lines on which the one before it may then
    # stand. The last stage has the end of the dump in place of a vertex.
    stages: list[dict[int, list[int]]] = [{0: []} if names[:1] == vertices[:1] else {}]
    for vertex, following in zip(vertices, [*vertices[1:], None], strict=False):
        stage: dict[int, list[int]] = {}
        for start in stages[-1]:
            for at in range(start + 1, len(names) + 1):
                if (names[at] if at < len(names) else None) == following:
                    stage.setdefault(at, []).append(start)
                is_ascending = at < len(names) and (
                    at == start + 1 or names[at - 1] < names[at] or lines[at - 1] < lines[at]
                )
                if not is_ascending or names[at] == vertex:
                    break
        stages.append(stage)

    # Go back from the end of the dump. Each step must have exactly one choice.
    graph: Dependencies = {}
    stop = len(names)
    for stage in reversed(stages[1:]):
        if len(stage.get(stop, ())) != 1:
            return None
        start = stage[stop][0]
        graph[names[start]], stop = list(names[start + 1 : stop]), start
    return graph
