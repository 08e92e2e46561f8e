"""The `changes` and `drifts` tables: what a run plans or does to each resource, and what changed outside it."""

from collections.abc import Iterator

from pipeline.derive.story import Story
from pipeline.grammar.addresses import read_address
from pipeline.tables.schema import BOOLEAN, INTEGER, RUN_ID, SOURCE_ID, TEXT, TEXT_LIST, Column, Row, Table

_ADDRESS = Column("address", TEXT, "The resource instance.")
_TYPE = Column("resource_type", TEXT, "Its type.")
_ATTRIBUTES = Column(
    "changed_attributes", TEXT_LIST, "Names of top-level attributes and blocks. Null unless the console shows them."
)

CHANGES = Table(
    "changes",
    "resource instance that a run plans to change, or changes",
    ("run_id", "line_no"),
    (
        RUN_ID,
        Column("line_no", INTEGER, "Where the plan lists it, else where its work begins."),
        _ADDRESS,
        Column("module", TEXT, "Null in the root module."),
        Column("mode", TEXT, "`data` for a read that waits for the apply.", ("managed", "data")),
        _TYPE,
        Column(
            "action",
            TEXT,
            "`move` and `import` apply only where there is no other action.",
            ("create", "update", "replace", "delete", "read", "forget", "move", "import"),
        ),
        Column("reason", TEXT, "In the words of the `-json` stream, such as `cannot_update` or `tainted`."),
        _ATTRIBUTES,
        Column("forced_by", TEXT_LIST, "The changed attributes that force a replacement."),
        Column("moved_from", TEXT, "Its address before a `moved` block."),
        Column("is_import", BOOLEAN, "Whether it is imported, whatever else happens to it."),
        Column("is_deposed", BOOLEAN, "Whether it is an old object, left over from a replacement."),
        Column(
            "result",
            TEXT,
            "A replacement that is half done is `in_flight`. Null if the run applies nothing, or its log cannot tell.",
            ("applied", "failed", "in_flight", "not_started"),
        ),
        SOURCE_ID,
    ),
)

DRIFTS = Table(
    "drifts",
    "resource that changed outside Terraform",
    ("run_id", "line_no"),
    (
        RUN_ID,
        Column("line_no", INTEGER, "Where the plan lists it. From 1.2 the console lists only drift that bears on it."),
        _ADDRESS,
        _TYPE,
        Column("action", TEXT, "What happened to it.", ("update", "delete")),
        _ATTRIBUTES,
        SOURCE_ID,
    ),
)


def changes(story: Story) -> Iterator[Row]:
    for (line_no, change), result in zip(story.changes.plan.changes, story.changes.results, strict=True):
        address = read_address(change.address)
        yield change._asdict() | {
            "line_no": line_no,
            "module": address.module,
            "mode": address.mode,
            "resource_type": address.resource_type,
            "is_deposed": change.deposed_key is not None,
            "result": result,
        }


def drifts(story: Story) -> Iterator[Row]:
    for line_no, drift in story.changes.plan.drifts:
        yield drift._asdict() | {"line_no": line_no, "resource_type": read_address(drift.address).resource_type}
