"""The `walks` and `graph_transforms` tables: each graph walk, and the steps that built its graph."""

from collections.abc import Iterator

from pipeline.derive.story import Story
from pipeline.derive.walks.model import milliseconds
from pipeline.tables.schema import DOUBLE, INTEGER, RUN_ID, SOURCE_ID, TEXT, TIMESTAMP, WALK_ID, Column, Row, Table

_KINDS = ("input", "validate", "refresh", "plan", "plan_destroy", "apply", "destroy", "import", "eval", "init")

WALKS = Table(
    "walks",
    "graph walk",
    ("walk_id",),
    (
        Column("walk_id", TEXT, "The source's id, `-w`, and `line_no`."),
        RUN_ID,
        Column("line_no", INTEGER, "Its first line."),
        Column("walk", TEXT, "The operation. From 0.14, refreshing happens inside `plan`.", _KINDS),
        Column(
            "known_by",
            TEXT,
            "`log` if a line announces it; else what it is inferred from.",
            ("log", "steps", "console"),
        ),
        Column("started_at", TIMESTAMP, "When it began."),
        Column("ended_at", TIMESTAMP, "Its last vertex line: no line ends a walk."),
        Column("duration_ms", DOUBLE, "Between the two. Set even where the log has times but no dates."),
        Column("build_ms", DOUBLE, "Time spent building its graph."),
        Column("resolution_ms", DOUBLE, "The clock's step: 1,000 up to 0.14, then 1."),
        Column("edges_from", TEXT, "Where its rows of `edges` come from.", ("graph_dump", "edge_lines")),
        SOURCE_ID,
    ),
)

GRAPH_TRANSFORMS = Table(
    "graph_transforms",
    "step in building a walk's main graph",
    ("walk_id", "line_no"),
    (
        RUN_ID,
        WALK_ID,
        Column("line_no", INTEGER, "The line that names the step."),
        Column("transformer", TEXT, "Such as `ReferenceTransformer`."),
        Column("duration_ms", DOUBLE, "Until the next step, so it includes printing the graph."),
        SOURCE_ID,
    ),
)


def walks(story: Story) -> Iterator[Row]:
    edges_from = {graph.walk: graph.edges_from for graph in story.graphs}
    for walk in story.walks.walks:
        start, end = walk.start.own_time, story.walk_ends[walk]
        yield {
            "walk_id": story.walk_id(walk),
            "line_no": walk.start.line_no,
            "walk": walk.kind,
            "known_by": walk.known_by,
            "started_at": start,
            "ended_at": end,
            "duration_ms": milliseconds(start, end),
            "build_ms": walk.build_ms,
            "resolution_ms": walk.start.resolution_ms,
            "edges_from": edges_from.get(walk),
        }


def graph_transforms(story: Story) -> Iterator[Row]:
    for walk in story.walks.walks:
        keys = {"walk_id": story.walk_id(walk)}
        for event, duration_ms in walk.transforms:
            yield {**keys, "line_no": event.line_no, "transformer": event.transformer, "duration_ms": duration_ms}
