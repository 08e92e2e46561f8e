"""Finds the vertex that Terraform itself was visiting when it panicked. The evidence is its `linked_by`:

log                 `vertex "acme_disk.a" panicked` (from 1.9.4), or OpenTofu's `Walking vertex acme_disk.a - TYPE`
last_visit_to_end   from 0.12, the visit that ended as the panic unwound
only_open_visit     up to 0.11, the only visit that had not ended
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.derive.crashes.panics import Crash
from pipeline.derive.walks.model import Visit
from pipeline.derive.walks.status import Endings
from pipeline.runs.run import Run
from pipeline.scan.messages.graph import VertexPanicked

# `github.com/hashicorp/terraform/internal/terraform.(*NodeAbstractResourceInstance).Execute`. Only visits of this node
# type can be the one.
_NODE_ON_STACK = re.compile(r"/(?:terraform|tofu)\.\(\*(\w+)\)\.(?:Execute|DynamicExpand)$")
_UNWINDING_RECORDS = 30  # At most this many lie between the visit's end and the trace, with the crash banner.
_TOO_CLOSE_RECORDS = 3  # If another visit ended within this many records before that one, either may have crashed.


class CoreVertex(NamedTuple):
    name: str
    visit: Visit | None
    linked_by: str


def find_core_vertices(
    run: Run, crashes: Sequence[Crash], visits: Sequence[Visit], endings: Endings
) -> dict[Crash, CoreVertex]:
    fatal = (crash for crash in crashes if crash.origin == "core" and crash.kind != "recovered")
    return {crash: vertex for crash in fatal if (vertex := _vertex_of(run, crash, visits, endings))}


def _vertex_of(run: Run, crash: Crash, visits: Sequence[Visit], endings: Endings) -> CoreVertex | None:
    trace_seq = max(copy.anchor.seq for copy in crash.copies)
    earlier = [visit for visit in visits if visit.is_logged and visit.start.seq < trace_seq and not visit.children]
    panicked = run.first(VertexPanicked)
    if name := panicked.vertex if panicked else crash.named_vertex:
        return CoreVertex(name, next((visit for visit in reversed(earlier) if visit.name == name), None), "log")
    functions = [frame.function for frame in crash.dump.frames]
    if not (earlier and any("(*Graph).walk" in function for function in functions)):
        return None
    node = next(filter(None, map(_NODE_ON_STACK.search, functions)), None)
    candidates = [
        visit
        for visit in earlier
        if visit.walk is earlier[-1].walk and (node is None or (visit.node_type or "").endswith(f".{node[1]}"))
    ]
    # Only visits from 0.12 on have a node type.
    if earlier[-1].node_type:
        last = _last_to_end(candidates, trace_seq)
        return CoreVertex(last.name, last, "last_visit_to_end") if last else None
    unfinished = [visit for visit in candidates if endings.status(visit) == "unfinished"]
    return CoreVertex(unfinished[0].name, unfinished[0], "only_open_visit") if len(unfinished) == 1 else None


def _last_to_end(visits: Sequence[Visit], trace_seq: int) -> Visit | None:
    """The visit that ended just above the trace.

    From 0.12 `visit complete` is logged even while a panic unwinds, so the vertex that crashed looks finished.
    """
    ends = sorted(
        (visit.end.seq, index) for index, visit in enumerate(visits) if visit.end and visit.end.seq < trace_seq
    )
    # 0.12 and 0.13 have better evidence: `Exiting eval tree` is not logged during a panic.
    unwound = [visit for visit in visits if visit.end and visit.entered and not visit.exited]
    if len(unwound) == 1:
        return unwound[0]
    if not ends or trace_seq - ends[-1][0] > _UNWINDING_RECORDS or any(visit.entered for visit in visits):
        return None
    last = visits[ends[-1][1]]
    is_too_close = len(ends) > 1 and ends[-2][0] > max(last.start.seq, ends[-1][0] - _TOO_CLOSE_RECORDS)
    return None if is_too_close else last
