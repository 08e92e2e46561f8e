"""The `problems` table: the places where a log is damaged, or could not be understood."""

from collections.abc import Iterator

from pipeline.derive.problems import find_problems
from pipeline.derive.story import Story
from pipeline.tables.schema import INTEGER, SOURCE_ID, TEXT, Column, Row, Table

_DETAILS = {
    "undecodable": "bytes that are not UTF-8 were replaced",
    "torn_line": "the line is cut short, or joined to another",
    "lost_lines": "starts and ends of visits do not pair up, so lines are missing",
    "cut_dump": "the traceback stops early",
    "unreadable_graph": "the graph dump is cut, or can be read in more than one way",
    "foreign_trace": "a traceback that is not Terraform's",
    "cut_plan": "the changes that are shown do not add up to the plan's summary",
    "interleaved_runs": "a second command began within this run, so concurrent runs may be mixed",
    "unread_traffic": "a provider seems to log HTTP requests in a form that is not read",
}
_MOST_OF_A_KIND = 100

PROBLEMS = Table(
    "problems",
    "thing that could not be read",
    ("source_id", "line_no", "kind"),
    (
        SOURCE_ID,
        Column("line_no", INTEGER, "Where."),
        Column("kind", TEXT, f"A run has at most {_MOST_OF_A_KIND} rows of one kind.", tuple(_DETAILS)),
        Column("detail", TEXT, "What is wrong, in words."),
        Column("run_id", TEXT, "Null for text outside any run."),
    ),
)


def problems(story: Story) -> Iterator[Row]:
    for kind, lines in find_problems(story).items():
        for line_no in list(dict.fromkeys(lines))[:_MOST_OF_A_KIND]:
            yield {"line_no": line_no, "kind": kind, "detail": _DETAILS[kind]}
