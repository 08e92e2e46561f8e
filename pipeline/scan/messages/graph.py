"""Core's messages about building a graph and walking it. `derive/walks/visits.py` shows which release logs which."""

from pipeline.scan.events import Event
from pipeline.scan.shapes import Shape


class BuildStarted(Event):
    """Core begins to build a graph."""


class BuildStep(Event):
    transformer: str | None


class TransformStarted(BuildStep):
    """From 0.12."""


class GraphDumped(BuildStep):
    """The graph follows. Up to 0.11 the line names the transformer that is done."""


class WalkStarted(Event):
    is_shadow: bool
    operation: str  # `Plan`, `PlanDestroy` and so on.


class EarlyWalkStarted(Event):
    """Before 0.4 only the apply walk has a name, and a walk begins when its graph is ready."""


class VertexEvent(Event):
    vertex: str


class VisitStarted(VertexEvent):
    node_type: str


class PathVisitStarted(VertexEvent):
    """From 0.4 to 0.11, with the module path before the name."""


class EarlyVisitStarted(VertexEvent):
    module_path: str | None


class VisitExpanded(VertexEvent):
    """The vertex stands for several instances, which are visited before its own visit ends."""


class PathVisitExpanded(VertexEvent):
    """The same up to 0.11, with the module path before the name."""


class VisitEnded(VertexEvent):
    has_errors: bool


class TreeEntered(VertexEvent):
    operation: str | None


class TreeExited(VertexEvent):
    operation: str | None
    module_path: str | None  # Not in this line: `runs/assembly.py` copies it from the eval line just above.


class VertexSkipped(VertexEvent):
    """A dependency failed."""


class VertexFailed(VertexEvent):
    error: str


class VertexPanicked(VertexEvent):
    """From 1.9.4, and not in OpenTofu."""


class ProviderLinked(VertexEvent):
    provider: str


class Dependency(VertexEvent):
    dependency: str


class EdgeAdded(Dependency):
    """From 0.9 to 0.12."""


class Waiting(Dependency):
    """Logged every five seconds, for one dependency at a time."""


class GotDep(Dependency):
    """From 0.6.3 to 0.8: the dependency has finished, well or badly."""


_QUOTED = r'(?:[^"\\]|\\.)*'
_V = "acme_widget.a"

SHAPES = (
    Shape(
        Waiting,
        rf'(?:dag/walk: )?vertex "(?P<vertex>{_QUOTED})"(?: is waiting for|, waiting for:) "(?P<dependency>{_QUOTED})"',
        {f'dag/walk: vertex "root" is waiting for "{_V}"': ("root", _V)},
        is_frequent=True,
    ),
    Shape(
        EdgeAdded,
        rf'dag/walk: added edge: "(?P<vertex>{_QUOTED})" waiting on "(?P<dependency>{_QUOTED})"',
        {f'dag/walk: added edge: "root" waiting on "{_V}"': ("root", _V)},
        is_frequent=True,
    ),
    Shape(
        VisitStarted,
        rf'vertex "(?P<vertex>{_QUOTED})": starting visit \((?P<node_type>[^)]*)',
        {r'vertex "a_b.c[\"k\"]": starting visit (*terraform.Node)': ('a_b.c["k"]', "*terraform.Node")},
        is_frequent=True,
    ),
    Shape(
        VisitEnded,
        rf'vertex "(?P<vertex>{_QUOTED})": visit complete(?P<has_errors>, with errors)?',
        {f'vertex "{_V}": visit complete, with errors': (_V, True)},
        is_frequent=True,
    ),
    Shape(
        TreeEntered,
        r"(?:\[walk(?P<operation>\w+)\] )?Entering eval tree: (?P<vertex>.+)",
        {f"[walkPlan] Entering eval tree: {_V}": ("Plan", _V)},
        is_frequent=True,
    ),
    Shape(
        TreeExited,
        r"(?:\[walk(?P<operation>\w+)\] )?Exiting eval tree: (?P<vertex>.+)",
        {f"Exiting eval tree: {_V} #2": (None, f"{_V} #2")},
        is_frequent=True,
    ),
    Shape(
        TransformStarted,
        r"Executing graph transform \*?\w+\.(?P<transformer>\w+)",
        {"Executing graph transform *terraform.RootTransformer": ("RootTransformer",)},
    ),
    Shape(
        GraphDumped,
        r"Completed graph transform(?: \S+ with new graph)?:$|Graph after step \*?\w+\.(?P<transformer>\w+)",
        {"Completed graph transform:": (None,), "Graph after step *terraform.RootTransformer:": ("RootTransformer",)},
    ),
    Shape(
        VisitExpanded,
        rf'vertex "(?P<vertex>{_QUOTED})": expanding (?:dynamic|static) subgraph',
        {f'vertex "{_V} (expand)": expanding dynamic subgraph': (f"{_V} (expand)",)},
    ),
    Shape(
        PathVisitStarted,
        r"vertex '?root\.(?P<vertex>.+?)'?: walking$",
        {f"vertex 'root.{_V}': walking": (_V,), f"vertex root.net.{_V} #1: walking": (f"net.{_V} #1",)},
    ),
    Shape(
        PathVisitExpanded,
        r"vertex '?root\.(?P<vertex>.+?)'?: (?:expanding/walking dynamic|walking) subgraph",
        {f"vertex root.{_V}: expanding/walking dynamic subgraph": (_V,)},
    ),
    Shape(
        GotDep,
        rf'vertex "(?P<vertex>{_QUOTED})", got dep: "(?P<dependency>{_QUOTED})"',
        {f'vertex "root", got dep: "{_V}"': ("root", _V)},
    ),
    Shape(
        GotDep, r'vertex (?P<vertex>[^"].*), got dep: (?P<dependency>.+)', {f"vertex root, got dep: {_V}": ("root", _V)}
    ),
    Shape(
        Waiting,
        r'vertex (?P<vertex>[^"].*), waiting for: (?P<dependency>.+)',
        {f"vertex root, waiting for: {_V}": ("root", _V)},
    ),
    Shape(
        VertexSkipped,
        rf'dag/walk: upstream (?:of|errored, not walking) "(?P<vertex>{_QUOTED})"',
        {'dag/walk: upstream of "root" errored, so skipping': ("root",)},
    ),
    Shape(
        VertexFailed,
        rf'vertex "(?P<vertex>{_QUOTED})" error: ?(?P<error>.*)',
        {f'vertex "{_V}" error: Plugin did not respond': (_V, "Plugin did not respond")},
    ),
    Shape(VertexPanicked, rf'vertex "(?P<vertex>{_QUOTED})" panicked', {f'vertex "{_V}" panicked': (_V,)}),
    Shape(
        WalkStarted,
        r"Starting (?P<is_shadow>shadow )?graph walk: walk(?P<operation>\w+)",
        {"Starting graph walk: walkPlanDestroy": (False, "PlanDestroy")},
    ),
    Shape(
        BuildStarted,
        r"terraform: building graph: GraphType|Building and walking ",
        {"Building and walking plan graph for NormalMode": ()},
    ),
    Shape(EarlyWalkStarted, r"Graph (?:\[.*\] )?created and valid", {"Graph [root] created and valid. 5 nouns.": ()}),
    Shape(WalkStarted, r"(?P<operation>Apply) walk starting", {"Apply walk starting": ("Apply",)}),
    Shape(
        EarlyVisitStarted,
        r"(?:Module (?P<module_path>\S+) w|W)alking: (?P<vertex>\S+) \(Graph node",
        {f"Module root walking: {_V}.0 (Graph node: {_V})": ("root", f"{_V}.0")},
    ),
    Shape(
        VertexFailed,
        r"Error walking '(?P<vertex>[^']+)': (?P<error>.*)",
        {f"Error walking '{_V}': unexpected EOF": (_V, "unexpected EOF")},
    ),
    Shape(
        ProviderLinked,
        # Matches only a provider with a hyphen, which the type's prefix would not give: google-beta serves google_*.
        rf'ProviderTransformer: "(?P<vertex>{_QUOTED})" \(\S+ needs '
        r"\S*provider(?:\.|\[\S+/)(?P<provider>\w+-[a-z0-9-]+)(?:$|[^/a-z0-9-])",
        {f'ProviderTransformer: "{_V}" (*t.Node) needs provider["example.com/x/acme-beta"]': (_V, "acme-beta")},
    ),
)
