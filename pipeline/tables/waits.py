"""The internal `waits` table: what each vertex was still waiting for when the log ended."""

from collections.abc import Iterator

from pipeline.derive.story import Story
from pipeline.tables.schema import INTEGER, RUN_ID, SOURCE_ID, TEXT, WALK_ID, Column, Row, Table

WAITS = Table(
    "waits",
    "vertex that was still waiting when its log ended",
    ("run_id", "line_no"),
    (
        RUN_ID,
        WALK_ID,
        Column("line_no", INTEGER, "Its last `is waiting for` line, or the start of a visit that queues for a slot."),
        Column("name", TEXT, "The vertex."),
        Column("waiting_for", TEXT, "The vertex that the line names. Null for a parallelism slot."),
        Column("blocker_id", TEXT, "The unfinished visit at the end of the chain, if the log shows its start."),
        Column("hops", INTEGER, "The length of that chain."),
        SOURCE_ID,
        Column("last_name", TEXT, "The vertex at the end of the chain."),
    ),
    is_internal=True,
)


def waits(story: Story) -> Iterator[Row]:
    for wait in story.waits:
        yield {
            "walk_id": story.walk_id(wait.walk),
            "line_no": wait.event.line_no,
            "name": wait.name,
            "waiting_for": wait.waiting_for,
            "blocker_id": wait.blocker and wait.blocker.id,
            "hops": wait.hops,
            "last_name": wait.blocked_by,
        }
