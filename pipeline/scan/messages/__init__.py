"""Lists every shape of message that becomes an event, by who prints it: core, a plugin or the console."""

import polars as pl

from pipeline.scan.events import TornLine, Undecodable
from pipeline.scan.messages import backend, banner, console, graph, plugins, recorder, report, rpc, steps

CORE_SHAPES = (
    *graph.SHAPES,
    *steps.SHAPES,
    *rpc.CORE_SHAPES,
    *plugins.SHAPES,
    *banner.SHAPES,
    *backend.SHAPES,
    *recorder.SHAPES,
)
PLUGIN_SHAPES = (*rpc.PROVIDER_SHAPES, *plugins.RELAYED_SHAPES, *console.TRACE_SHAPES)
CONSOLE_SHAPES = (*console.SHAPES, *console.TRACE_SHAPES, *backend.CONSOLE_SHAPES, *report.SHAPES)

_UNSHAPED = (TornLine, Undecodable, console.StreamOpened, console.ChangeShown, *console.Diagnostic.__subclasses__())
_SHAPED = (shape.event for shape in (*CORE_SHAPES, *PLUGIN_SHAPES, *CONSOLE_SHAPES))
KINDS = {kind.__name__: kind for kind in (*_SHAPED, *_UNSHAPED)}
EVENT = pl.Enum(sorted(KINDS))
