"""The `rpcs` table: core's calls to providers."""

from collections.abc import Iterator

from pipeline.derive.story import Story
from pipeline.tables.schema import DOUBLE, INTEGER, RUN_ID, SOURCE_ID, TEXT, TIMESTAMP, Column, Row, Table

RPCS = Table(
    "rpcs",
    "call to a provider, seen from either side (0.12 on; below TRACE, only where a line carries its id)",
    ("rpc_id",),
    (
        Column("rpc_id", TEXT, "The source's id, `-c`, and `line_no`."),
        RUN_ID,
        Column("line_no", INTEGER, "The provider's first line, else core's."),
        Column("vertex_id", TEXT, "The visit that made the call. Null unless only one can have made it."),
        Column("rpc", TEXT, "Under the name that core uses today, such as `ConfigureProvider`."),
        Column("plugin", TEXT, "The provider. Where only core logs the call, the resource type's prefix."),
        Column("resource_type", TEXT, "Null for calls about the provider itself."),
        Column("request_id", TEXT, "`tf_req_id`."),
        Column("seen_by", TEXT, "Who logged it.", ("core", "provider", "both")),
        Column("started_at", TIMESTAMP, "The time of `line_no`."),
        Column("duration_ms", DOUBLE, "Time inside the provider. Core logs no end, nor does the provider below TRACE."),
        Column(
            "status",
            TEXT,
            "`no_response` marks the call that panicked, and `unfinished` another that was under way.",
            ("ok", "error", "no_response", "unfinished", "unknown"),
        ),
        SOURCE_ID,
    ),
)


def rpcs(story: Story) -> Iterator[Row]:
    run = story.run
    for call in story.calls:
        start, request = call.start, call.request
        yield {
            "rpc_id": run.id("c", start.line_no),
            "line_no": start.line_no,
            "vertex_id": call.visit and call.visit.id,
            "rpc": call.rpc,
            "plugin": call.plugin,
            "resource_type": call.resource_type,
            "request_id": request and request.request_id,
            "seen_by": "core" if request is None else "both" if call.is_in_core else "provider",
            "started_at": start.at,
            "duration_ms": call.duration_ms,
            "status": call.status,
        }
