"""Messages from inside a visit: eval nodes, and the lines that name a resource once it holds a parallelism slot."""

from pipeline.scan.events import Event
from pipeline.scan.shapes import Shape


class EvalStarted(Event):
    module_path: str | None
    node: str


class EvalFailed(Event):
    module_path: str | None
    node: str
    error: str


class EarlyValidating(Event):
    """Before 0.4, this line is what shows that a walk is the validate walk."""


class Step(Event):
    address: str


class StateRead(Step):
    """The first step of most visits."""


class Validating(Step):
    is_again: bool  # `Re-validating`, which happens just before planning, and not in the validate walk.


class Refreshing(Step):
    """Just before ReadResource."""


class NotRefreshed(Step):
    """The resource is not refreshed, since it has no state yet."""


class ReadingData(Step):
    """Just before ReadDataSource."""


class Diffing(Step):
    """Before 0.4."""


class Diffed(Step):
    """In 0.3, the only sign of a visit's end."""


class ChangePlanned(Step):
    change: str
    deposed_key: str | None


class ChangeFound(Event):
    """Core finds a change in the plan while it builds the apply graph."""

    change: str
    address: str
    deposed_key: str | None


class Moved(Event):
    """A new address for an instance, for a resource with all its instances, or for a module."""

    old: str
    new: str


class ReplaceTriggered(Event):
    address: str


class Applying(Step):
    change: str | None


class ImportTargeted(Step):
    """An import block names the resource."""


class ImportSkipped(Step):
    """An import block is skipped, since its resource is already in the state."""


class LeftAlone(Step):
    """Nothing is applied to the resource, since its diff is empty."""


class Tainted(Step):
    """Creating the resource failed. From 0.14 to 1.0 no other line says so."""


class ApplyFailed(Step):
    error: str


_SUBJECT = r'(?:[^ "]|"(?:[^"\\]|\\.)*")+'  # An address: spaces occur only inside its keys.
_EVAL = r"(?:(?P<module_path>\S+): )?eval: \*?terraform\.(?P<node>\w+)"
_V = "acme_widget.a"

SHAPES = (
    Shape(
        EvalStarted,
        _EVAL + "$",
        {"<root>: eval: *terraform.EvalDiff": ("<root>", "EvalDiff"), "eval: terraform.EvalNoop": (None, "EvalNoop")},
        is_frequent=True,
    ),
    Shape(
        StateRead,
        r"(?:EvalReadState|readResourceInstanceState)(?:Deposed)?: reading state for (?P<address>" + _SUBJECT + ")",
        {f"EvalReadState: reading state for {_V}": (_V,)},
        is_frequent=True,
    ),
    Shape(
        Validating,
        r'(?:\w+: )?(?:(?P<is_again>Re-v)|V)alidating config for "(?P<address>.+)"$',
        {f'Re-validating config for "{_V}"': (True, _V)},
        is_frequent=True,
    ),
    Shape(
        Applying,
        rf"(?P<address>{_SUBJECT}): applying the planned (?P<change>\w+) change",
        {f"{_V}: applying the planned Create change": (_V, "Create")},
        is_frequent=True,
    ),
    Shape(
        ChangePlanned,
        r"(?:EvalWriteDiff|writeChange): recorded (?P<change>\w+) change for (?P<address>" + _SUBJECT + ")"
        r"(?: deposed object (?P<deposed_key>\w+))?",
        {f"writeChange: recorded NoOp change for {_V}": ("NoOp", _V, None)},
        is_frequent=True,
    ),
    Shape(
        ChangeFound,
        rf"DiffTransformer: found (?P<change>[A-MO-Z]\w+) change for (?P<address>{_SUBJECT})(?: (?P<deposed_key>\w+))?",
        {f"DiffTransformer: found Delete change for {_V} 0a1b2c3d": ("Delete", _V, "0a1b2c3d")},
        is_frequent=True,
    ),
    Shape(
        Moved,
        rf"refactoring\.ApplyMoves: (?:resource (?:instance )?)?(?P<old>{_SUBJECT}) has moved to (?P<new>{_SUBJECT})",
        {f"refactoring.ApplyMoves: resource acme_widget.b has moved to {_V}": ("acme_widget.b", _V)},
    ),
    Shape(
        ReplaceTriggered,
        rf"ReplaceTriggeredBy forcing replacement of (?P<address>{_SUBJECT})",
        {f"ReplaceTriggeredBy forcing replacement of {_V} due to change in acme_widget.b": (_V,)},
    ),
    Shape(
        Refreshing,
        r"NodeAbstractResourceInstance\.refresh for (?P<address>.+)",
        {f"NodeAbstractResourceInstance.refresh for {_V}": (_V,)},
        is_frequent=True,
    ),
    Shape(
        Validating,
        r'(?:\w+: )?(?P<is_again>Re-)validating config for (?P<address>[^"].*)',
        {f"readDataSource: Re-validating config for data.{_V}": (True, f"data.{_V}")},
    ),
    Shape(
        ReadingData,
        rf"(?:readDataSource|[Ee]valReadData\w*): (?P<address>{_SUBJECT}) configuration is complete",
        {f"readDataSource: data.{_V} configuration is complete, so reading from provider": (f"data.{_V}",)},
    ),
    Shape(
        EvalFailed,
        _EVAL + ", err: (?P<error>.*)",
        {"root: eval: *terraform.EvalRefresh, err: unexpected EOF": ("root", "EvalRefresh", "unexpected EOF")},
    ),
    Shape(
        ApplyFailed,
        rf"(?P<address>{_SUBJECT}): apply errored, but we're [^:]*: (?P<error>.*)",
        {
            f"{_V}: apply errored, but we're indicating that via the Error pointer rather than returning it: x": (
                _V,
                "x",
            )
        },
    ),
    Shape(
        Tainted,
        rf"(?:EvalM|m)aybeTainted: (?P<address>{_SUBJECT}) encountered an error during creation",
        {f"maybeTainted: {_V} encountered an error during creation, so it is now marked as tainted": (_V,)},
    ),
    Shape(
        ImportTargeted,
        r"expandResourceImports: (?:found single|expanded) import target (?P<address>.+)",
        {f"expandResourceImports: found single import target {_V}": (_V,)},
    ),
    Shape(
        ImportSkipped,
        r"expandResourceImports: skipping import address (?P<address>.+) already in state",
        {f"expandResourceImports: skipping import address {_V} already in state": (_V,)},
    ),
    # Up to 0.11 a step names the resource by its id: no module, and `.2` for an index.
    Shape(
        Applying,
        r"(?:apply: )?(?P<address>\S+): [Ee]xecuting Apply",
        {f"apply: {_V}.2: executing Apply": (f"{_V}.2",)},
    ),
    Shape(
        LeftAlone,
        r"(?:apply: )?(?P<address>\S+): [Dd]iff is empty",
        {f"apply: {_V}: diff is empty, doing nothing.": (_V,)},
    ),
    Shape(
        NotRefreshed,
        r"(?:refresh: )?(?P<address>\S+): (?:no state, not refreshing|Not refreshing, ID is empty)",
        {f"refresh: {_V}: no state, not refreshing": (_V,)},
    ),
    Shape(Diffing, r"(?P<address>\S+): (?:Executing diff|Making for destroy)", {f"{_V}: Executing diff": (_V,)}),
    Shape(Diffed, r"(?P<address>\S+): Diff: &terraform", {f"{_V}: Diff: &terraform.InstanceDiff{{}}": (_V,)}),
    Shape(EarlyValidating, r"Validating (?:provider|resource): ", {f"Validating resource: {_V}": ()}),
)
