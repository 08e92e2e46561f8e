from collections import Counter
from collections.abc import Iterator

from pipeline.derive.story import Story
from pipeline.tables.schema import BOOLEAN, INTEGER, RUN_ID, SOURCE_ID, TEXT, Column, Row, Table

ERRORS = Table(
    "errors",
    "root error, without its echoes",
    ("run_id", "position"),
    (
        RUN_ID,
        Column("position", INTEGER, "Order within the run, from 1. One line may list several errors."),
        Column("line_no", INTEGER, "Where it is first reported."),
        Column("address", TEXT, "The resource or other vertex, where the log says."),
        Column("vertex_id", TEXT, "The visit that failed."),
        Column("summary", TEXT, "Its first line."),
        Column("detail", TEXT, "The console's explanation, with wrapped lines rejoined."),
        SOURCE_ID,
        Column("error_id", TEXT, "The source's id, `-e` and `line_no`; then `.2` and so on for more on that line."),
        Column(
            "signature",
            TEXT,
            "The masked summary, the resource type, and the attribute, call or error code. "
            "Null if it only echoes a crash that has a trace.",
        ),
        # Not named as in `vertices` and `panics`, so that queries which join those stay unambiguous.
        Column("failed_type", TEXT, "The type of the resource that it names."),
        Column(
            "failed_program", TEXT, "Core for its own kinds of error, else the provider that it or its resource names."
        ),
        Column("failed_version", TEXT, "That program's version."),
        Column("is_provider_bug", BOOLEAN, "Whether the error itself says that the provider is at fault."),
        Column("config_file", TEXT, "The configuration's file that the diagnostic points at."),
        Column("config_line", INTEGER, "In that file."),
        Column("diagnostic_line", INTEGER, "Where the console shows it, which may be far below `line_no`."),
    ),
)


def errors(story: Story) -> Iterator[Row]:
    on_line: Counter[int] = Counter()
    for position, error in enumerate(story.errors, 1):
        line_no, owner = error.event.line_no, story.owners.of_error(error)
        on_line[line_no] += 1
        yield {
            "position": position,
            "line_no": line_no,
            "address": error.address and error.address.address,
            "vertex_id": story.vertex_id(error.visit),
            "summary": error.summary,
            "detail": error.detail,
            "error_id": story.run.id("e", line_no) + (f".{on_line[line_no]}" if on_line[line_no] > 1 else ""),
            "signature": story.error_signatures.get(error),
            "failed_type": error.resource_type,
            "failed_program": owner.program,
            "failed_version": owner.version,
            "is_provider_bug": story.owners.rules.is_provider_bug(error.summary, error.detail),
            "config_file": error.shown and error.shown.config_file,
            "config_line": error.shown and error.shown.config_line,
            "diagnostic_line": error.shown and error.shown.line_no,
        }
