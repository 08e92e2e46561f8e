"""The `warnings` table: a run's warnings, from the console or else from its providers' log records."""

from collections.abc import Iterator

from pipeline.derive.story import Story
from pipeline.tables.schema import INTEGER, RUN_ID, SOURCE_ID, TEXT, Column, Row, Table

WARNINGS = Table(
    "warnings",
    "warning as shown, however often it is repeated",
    ("run_id", "line_no", "summary"),
    (
        RUN_ID,
        Column("line_no", INTEGER, "Where it is shown. Without a console, where a provider first logs it."),
        Column("summary", TEXT, "Its first line."),
        Column("detail", TEXT, "Its explanation, with wrapped lines rejoined."),
        Column("address", TEXT, "The resource instance, where the log says."),
        Column("resource_type", TEXT, "The type of the resource that it names."),
        Column("config_file", TEXT, "The configuration's file that it points at."),
        Column("config_line", INTEGER, "In that file."),
        Column("occurrences", INTEGER, "How many it stands for, counting the console's `and 3 more similar warnings`."),
        Column("signature", TEXT, "The masked summary, the resource type, and the argument that it points at."),
        SOURCE_ID,
    ),
)


def warnings(story: Story) -> Iterator[Row]:
    for line_no, message, resource_type in story.warnings:
        yield message._asdict() | {
            "line_no": line_no,
            "resource_type": resource_type,
            "signature": story.owners.rules.sign_warning(message, resource_type),
        }
