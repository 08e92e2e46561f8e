"""The `errors` table: each error of a run once, with its signature and the program at fault."""

from collections import Counter
from collections.abc import Iterator

from pipeline.derive.hosts import HOSTS, host_of, test_at
from pipeline.derive.story import Story
from pipeline.grammar.causes import CATEGORIES, read_cause
from pipeline.tables.schema import BOOLEAN, INTEGER, RUN_ID, SOURCE_ID, TEXT, Column, Row, Table

ERRORS = Table(
    "errors",
    "root error, however often it is repeated",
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
            "The masked summary, the resource type or provider, and the attribute, the API's code or the reason. "
            "Null if it only repeats a crash that has a trace.",
        ),
        # Not named as in `vertices` and `panics`, so that queries which join those stay unambiguous.
        Column("failed_type", TEXT, "The type of the resource that it names."),
        Column("failed_program", TEXT, "Core for core's own kinds of error, else the error's or resource's provider."),
        Column("failed_version", TEXT, "That program's version."),
        Column("is_provider_bug", BOOLEAN, "Whether the error itself says that the provider is at fault."),
        Column("config_file", TEXT, "The configuration's file that the diagnostic points at."),
        Column("config_line", INTEGER, "In that file."),
        Column("diagnostic_line", INTEGER, "Where the console shows it, which may be far below `line_no`."),
        Column("config_block", TEXT, "The resource block that it points at, without module or key."),
        Column("category", TEXT, "Null unless its text shows it.", CATEGORIES),
        Column("api_code", TEXT, "The API's own name for the failure, else its status."),
        Column("names_no_cause", BOOLEAN, "Whether its signature is too general to match it to a known issue."),
        Column("test_name", TEXT, "The acceptance test that it failed."),
        Column("test_step", TEXT, "That test's step, such as `2/4`."),
        Column("passed_on_by", TEXT, "What ran the provider, if not Terraform alone.", HOSTS),
    ),
)


def errors(story: Story) -> Iterator[Row]:
    on_line: Counter[int] = Counter()
    for position, error in enumerate(story.errors, 1):
        line_no, owner = error.event.line_no, story.owners.of_error(error)
        cause, test = read_cause(error.summary, error.detail), test_at(story.run, (error.shown or error.event).seq)
        is_provider_bug = story.owners.rules.is_provider_bug(error.summary, error.detail)
        on_line[line_no] += 1
        yield {
            "position": position,
            "line_no": line_no,
            "address": error.address and error.address.address,
            "vertex_id": error.visit and error.visit.id,
            "summary": error.summary,
            "detail": error.detail,
            "error_id": story.run.id("e", line_no) + (f".{on_line[line_no]}" if on_line[line_no] > 1 else ""),
            "signature": None if error in story.errors_of_crashes else story.owners.signature_of(error),
            "failed_type": error.resource_type,
            "failed_program": owner.program,
            "failed_version": owner.version,
            "is_provider_bug": is_provider_bug,
            "config_file": error.shown and error.shown.config_file,
            "config_line": error.shown and error.shown.config_line,
            "diagnostic_line": error.shown and error.shown.line_no,
            "config_block": error.shown and error.shown.block,
            "category": "provider_bug" if is_provider_bug else cause.category,
            "api_code": cause.api_code,
            "names_no_cause": story.owners.names_no_cause(error),
            "test_name": test.name,
            "test_step": test.step,
            "passed_on_by": host_of(story.run),
        }
