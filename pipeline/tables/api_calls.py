"""The `api_calls` table: the HTTP requests that providers and backends logged, with their responses."""

from collections.abc import Iterator

from pipeline.derive.story import Story
from pipeline.scan.traffic.formats import FORMATS
from pipeline.tables.schema import BOOLEAN, DOUBLE, INTEGER, RUN_ID, SOURCE_ID, TEXT, TIMESTAMP, Column, Row, Table

API_CALLS = Table(
    "api_calls",
    "HTTP attempt that a provider or backend logged, by a dump or only by a retry line (at DEBUG or TRACE)",
    ("call_id",),
    (
        Column("call_id", TEXT, "The source's id, `-a`, and `line_no`; with `.2` if that line shows two attempts."),
        RUN_ID,
        Column("line_no", INTEGER, "The request; else the retry line that announces it, or its response."),
        Column("plugin", TEXT, "The provider, `backend` for core's own calls, or `provider` in an acceptance test."),
        Column("service", TEXT, "Such as `Route 53`, `compute` or `Microsoft.Network`. Else the plugin."),
        Column("operation", TEXT, "AWS's own name, and elsewhere the method and the path with `*` for names."),
        Column("method", TEXT, "Such as `GET`."),
        Column("path", TEXT, "As logged, without its query."),
        Column("status_code", INTEGER, "Null without a response, or if it is unclear which response is its own."),
        Column("error_code", TEXT, "A failure's name, such as `AccessDenied`."),
        Column("attempt", INTEGER, "From 1. Inferred from the failure before it, unless the client logs it."),
        Column("is_throttled", BOOLEAN, "Whether the service refused it for coming too fast."),
        Column("is_poll", BOOLEAN, "Whether it asks if something is ready."),
        Column("started_at", TIMESTAMP, "By the plugin's own clock, where the line gives it."),
        Column("duration_ms", DOUBLE, "Until the response. If `paired_by` is `order`, only sums are exact."),
        Column("backoff_ms", DOUBLE, "The sleep before this attempt. Null if there was none, or it is unknown."),
        Column("request_id", TEXT, "`tf_req_id`."),
        Column("rpc_id", TEXT, "The RPC that made it."),
        Column("resource_type", TEXT, "The type of the resource that it was made for."),
        Column("vertex_id", TEXT, "That resource's visit."),
        Column(
            "paired_by",
            TEXT,
            "How its response was found. `order` is a guess among calls of one operation, and `response` means that "
            "the request has no record of its own.",
            ("id", "url", "operation", "alone", "duration", "name", "retry", "elimination", "order", "response"),
        ),
        Column(
            "outcome",
            TEXT,
            "`lost` failed without a response. `unanswered` has none in the log. With `unknown` the log cannot tell.",
            ("answered", "lost", "unanswered", "unknown"),
        ),
        Column("response_line_no", INTEGER, "The response, or the line that reports the failure."),
        Column("is_retried", BOOLEAN, "Whether another attempt follows. If not, this is the call's result."),
        Column("follows_throttle", BOOLEAN, "Whether `backoff_ms` is owed to a throttle, or to the client's limiter."),
        Column("poll_no", INTEGER, "From 1 within one wait. A retried poll keeps its number."),
        Column("poll_ms", DOUBLE, "The sleep since the previous poll."),
        Column(
            "linked_by",
            TEXT,
            "What gives `rpc_id`, `resource_type` and `vertex_id`.",
            ("request_id", "rpcs_in_flight", "resources_in_flight"),
        ),
        Column("walk_id", TEXT, "The last walk to start above it. Null for a backend."),
        Column("host", TEXT, "Without its port."),
        Column("format", TEXT, "How it is logged.", tuple(FORMATS)),
        Column("resolution_ms", DOUBLE, "How far off the clock's times may be."),
        SOURCE_ID,
    ),
)


def api_calls(story: Story) -> Iterator[Row]:
    run = story.run
    line_no = on_line = 0
    for attempt, walk, caller in story.api_calls:
        record, request, answer, previous = attempt.record, attempt.request, attempt.answer, attempt.previous
        line_no, on_line = record.line_no, on_line + 1 if record.line_no == line_no else 1
        yield {
            "call_id": run.id("a", line_no) + (f".{on_line}" if on_line > 1 else ""),
            "line_no": line_no,
            "plugin": attempt.plugin,
            "service": attempt.service,
            "operation": attempt.operation,
            "method": attempt.method,
            "path": attempt.path,
            "status_code": attempt.status,
            "error_code": attempt.error_code,
            "attempt": attempt.number,
            "is_throttled": attempt.is_throttled,
            "is_poll": attempt.poll_no is not None,
            "started_at": attempt.started_at,
            "duration_ms": attempt.duration_ms,
            "backoff_ms": attempt.backoff_ms,
            "request_id": request.request_id,
            "rpc_id": caller.rpc and run.id("c", caller.rpc.start.line_no),
            "resource_type": caller.resource_type,
            "vertex_id": caller.visit and caller.visit.id,
            "paired_by": attempt.paired_by,
            "outcome": attempt.outcome,
            "response_line_no": answer.record.line_no if answer and (attempt.paired_by or answer.has_failed) else None,
            "is_retried": attempt.is_retried,
            "follows_throttle": attempt.was_held or (previous is not None and previous.is_throttled),
            "poll_no": attempt.poll_no,
            "poll_ms": attempt.poll_ms,
            "linked_by": caller.linked_by,
            "walk_id": story.walk_id(walk),
            "host": request.host,
            "format": request.format,
            "resolution_ms": record.resolution_ms,
        }
