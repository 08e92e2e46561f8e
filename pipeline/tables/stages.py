"""The internal `stages` table: a run's time, cut into consecutive phases."""

from collections.abc import Iterator

from pipeline.derive.story import Story
from pipeline.derive.walks.model import milliseconds
from pipeline.tables.schema import BOOLEAN, DOUBLE, INTEGER, RUN_ID, SOURCE_ID, TEXT, Column, Row, Table

STAGES = Table(
    "stages",
    "stretch of a run in one phase",
    ("run_id", "position"),
    (
        RUN_ID,
        Column("position", INTEGER, "From 1. Each begins where the last ended."),
        Column("line_no", INTEGER, "The line that begins it."),
        Column("phase", TEXT, "As in `time_budget`."),
        Column("start_ms", DOUBLE, "From the run's first timestamp."),
        Column("end_ms", DOUBLE, "The same for its end."),
        Column("is_open", BOOLEAN, "Whether the log ends while the run is in it."),
        Column("is_upper_bound", BOOLEAN, "Whether it may have ended sooner."),
        SOURCE_ID,
    ),
    is_internal=True,
)


def stages(story: Story) -> Iterator[Row]:
    first_at = story.run.span.first_at
    for position, stage in enumerate(story.stages, 1):
        yield {
            "position": position,
            "line_no": stage.line_no,
            "phase": stage.phase,
            "start_ms": milliseconds(first_at, stage.start),
            "end_ms": milliseconds(first_at, stage.end),
            "is_open": stage.is_open,
            "is_upper_bound": stage.is_upper_bound,
        }
