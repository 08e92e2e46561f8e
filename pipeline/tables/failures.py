"""The internal tables behind the views `provider_failures` and `failed_resources`, which describe their columns."""

from collections.abc import Iterator

from pipeline.derive.crashes.blame import Blame
from pipeline.derive.story import Story
from pipeline.grammar.addresses import read_address
from pipeline.tables.panics import panic_id
from pipeline.tables.schema import BOOLEAN, INTEGER, RUN_ID, SOURCE_ID, TEXT, TIMESTAMP, Column, Row, Table


def _text(*names: str) -> tuple[Column, ...]:
    return tuple(Column(name, TEXT, "See the view.") for name in names)


DEATHS = Table(
    "deaths",
    "death of a plugin process",
    ("failure_id",),
    (
        *_text("failure_id", "plugin", "kind", "cause", "panic_id", "process_id", "exit_error", "operation", "rpc"),
        *_text("eval_node", "eval_node_missing", "reported_by", "evidence", "program"),
        Column("line_no", INTEGER, "The first line that shows the death."),
        Column("failed_at", TIMESTAMP, "The time of that line."),
        RUN_ID,
        SOURCE_ID,
    ),
    is_internal=True,
)

CASUALTIES = Table(
    "casualties",
    "resource that failed because of a death",
    ("failure_id", "address"),
    (
        *_text("failure_id", "panic_id", "address", "resource_type", "vertex_id", "role", "evidence"),
        Column("was_in_flight", BOOLEAN, "Whether its call was made before the death."),
        Column("line_no", INTEGER, "Its error, else its start."),
        RUN_ID,
        SOURCE_ID,
    ),
    is_internal=True,
)

_CORE_EVIDENCE = {
    "log": "core names the vertex that panicked",
    "last_visit_to_end": "its visit ended as the panic unwound",
    "only_open_visit": "the only visit under way when core panicked",
}


def _failure_id(story: Story, blame: Blame) -> str:
    return story.run.id("f", blame.death.anchor.line_no)


def deaths(story: Story) -> Iterator[Row]:
    run = story.run
    for blame in story.blames:
        death, moment = blame.death, blame.death.moment
        yield {
            "failure_id": _failure_id(story, blame),
            "line_no": moment.line_no,
            "failed_at": moment.at if moment.process or run.span.stamp_ms else None,
            "plugin": death.plugin,
            "program": story.owners.of_plugin(death.kind, death.plugin).program,
            "kind": death.kind,
            "cause": death.cause,
            "panic_id": panic_id(story, death.crash),
            "process_id": death.process and run.id("x", death.process.anchor.line_no),
            "exit_error": death.exit_error,
            **vars(blame.activity),
            "eval_node_missing": blame.why_no_eval_node(story.era),
            "evidence": blame.evidence,
        }


def casualties(story: Story) -> Iterator[Row]:
    for blame in story.blames:
        for casualty in blame.resources:
            error, visit = casualty.error, casualty.visit
            yield {
                "failure_id": _failure_id(story, blame),
                "panic_id": panic_id(story, blame.death.crash),
                "line_no": error.event.line_no if error else visit and visit.start.line_no,
                "address": casualty.address.address,
                "resource_type": casualty.address.resource_type,
                "vertex_id": visit and visit.id,
                "role": casualty.role,
                "evidence": casualty.evidence,
                "was_in_flight": casualty.was_in_flight,
            }
    for crash, vertex in story.core_vertices.items():
        if (address := read_address(vertex.name)).kind == "resource":
            yield {
                "failure_id": panic_id(story, crash),
                "panic_id": panic_id(story, crash),
                "line_no": crash.anchor.line_no,
                "address": address.address,
                "resource_type": address.resource_type,
                "vertex_id": vertex.visit and vertex.visit.id,
                "role": "culprit",
                "evidence": _CORE_EVIDENCE[vertex.linked_by],
                "was_in_flight": True,
            }
