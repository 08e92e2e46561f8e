"""The `vertices` and `edges` tables: each visit in a graph walk, and the dependencies between visits."""

from collections.abc import Iterator
from typing import get_args

from pipeline.derive.story import Story
from pipeline.derive.walks.model import milliseconds
from pipeline.derive.walks.status import Status
from pipeline.grammar.addresses import KINDS
from pipeline.tables.schema import (
    BOOLEAN,
    DOUBLE,
    INTEGER,
    RUN_ID,
    SOURCE_ID,
    TEXT,
    TIMESTAMP,
    WALK_ID,
    Column,
    Row,
    Table,
)

_ACTIONS = (
    "create",
    "update",
    "replace",
    "delete",
    "forget",
    "no-op",
    "read",
    "refresh",
    "import",
    "open",
    "renew",
    "close",
    "invoke",
)
_TIMED_BY = (
    "visit",
    "eval_tree",
    "eval_tree_of_namesake",
    "diff",
    "error",
    "json_stream",
    "ci_clock",
    "console",
    "console_elapsed",
    "got_dep",
    "dependent_start",
)

VERTICES = Table(
    "vertices",
    "visit of a vertex",
    ("vertex_id",),
    (
        Column("vertex_id", TEXT, "The source's id, `-v`, and `line_no`."),
        RUN_ID,
        WALK_ID,
        Column("line_no", INTEGER, "Its first line."),
        Column("end_line", INTEGER, "The line that gives its end. `timed_by` says what kind of line that is."),
        Column("name", TEXT, "As logged, with any suffix such as `(destroy)`."),
        Column("kind", TEXT, "What it stands for.", KINDS),
        Column("address", TEXT, "In today's spelling: `module.net.aws_subnet.a[2]`."),
        Column("module", TEXT, "The address of its module instance. Null in the root module."),
        Column("mode", TEXT, "The mode, if it is a resource.", ("managed", "data", "ephemeral", "list")),
        Column("resource_type", TEXT, "Such as `aws_subnet`."),
        Column("action", TEXT, "What was planned or done, where the log says.", _ACTIONS),
        Column("is_container", BOOLEAN, "Whether it stands for a whole block, and not for one instance."),
        Column("container_id", TEXT, "The visit whose subgraph it is in."),
        Column("started_at", TIMESTAMP, "When its dependencies were done. It may then wait for a parallelism slot."),
        Column("ended_at", TIMESTAMP, "Null if it never finished, or nothing says when."),
        Column("offset_ms", DOUBLE, "From the start of its walk to its own."),
        Column("duration_ms", DOUBLE, "Wait and work together. The console shows work only."),
        Column("wait_ms", DOUBLE, "Spent waiting for a parallelism slot."),
        Column("work_ms", DOUBLE, "Spent holding the slot. Null where the log cannot tell it from the wait."),
        Column("resolution_ms", DOUBLE, "A difference may be off by this much."),
        Column(
            "timed_by",
            TEXT,
            "What gives the end. `dependent_start` is an upper bound, and `console_elapsed` a lower one.",
            _TIMED_BY,
        ),
        Column(
            "status",
            TEXT,
            "`unknown` where the log has no end lines.",
            get_args(Status),
        ),
        Column("is_applying", BOOLEAN, "Whether a line shows that it began to create, update or delete."),
        Column("path_position", INTEGER, "Its place on the walk's critical path, from 1."),
        SOURCE_ID,
        Column("elapsed_ms", DOUBLE, "From its last `Still creating...` line: it worked at least this long."),
    ),
)

EDGES = Table(
    "edges",
    "dependency between two visited vertices of a walk's main graph",
    ("vertex_id", "depends_on_id"),
    (
        RUN_ID,
        WALK_ID,
        Column("vertex_id", TEXT, "The visit that had to wait. Instances wait through their `container_id`."),
        Column("depends_on_id", TEXT, "The visit that it waited for. Indirect dependencies are left out."),
        Column("line_no", INTEGER, "The first line of the visit that had to wait."),
        SOURCE_ID,
    ),
)


def vertices(story: Story) -> Iterator[Row]:
    positions = {visit: position for path in story.critical_paths for position, visit in enumerate(path, 1)}
    for walk in story.walks.walks:
        walk_id, walk_start = story.walk_id(walk), walk.start.own_time
        for visit in walk.visits:
            address = visit.address
            yield {
                "walk_id": walk_id,
                "vertex_id": visit.id,
                "line_no": visit.start.line_no,
                "name": visit.name,
                "kind": address.kind,
                "address": address.address,
                "module": address.module,
                "mode": address.mode,
                "resource_type": address.resource_type,
                "action": story.endings.action(visit),
                "is_container": visit.is_container,
                "container_id": visit.container and visit.container.id,
                "started_at": visit.started_at,
                "offset_ms": milliseconds(walk_start, visit.started_at),
                "status": story.endings.status(visit),
                "is_applying": visit.is_applying,
                "path_position": positions.get(visit),
                "elapsed_ms": visit.elapsed_ms,
                **story.timings[visit]._asdict(),
            }


def edges(story: Story) -> Iterator[Row]:
    for graph in story.graphs:
        keys = {"walk_id": story.walk_id(graph.walk)}
        for visit, dependency in graph.edges:
            yield {**keys, "vertex_id": visit.id, "depends_on_id": dependency.id, "line_no": visit.start.line_no}
