"""Reads a record of the -json stream into the same events that the console's text would give.

    {"@message":"...","type":"apply_start","hook":{"resource":{"addr":"acme_vm.a"},"action":"create"}}

If a record is cut short, or its type is not read here, its `@message` is matched against the shapes like any line.
"""

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from pipeline.grammar import diagnostics, plans
from pipeline.scan.console.blocks import change_event, diagnostic_event
from pipeline.scan.console.lines import Block, BlockEvent, Lines
from pipeline.scan.messages import console

_STEPS = {"start": console.ProgressStarted, "progress": console.ProgressContinued}
_STEPS_ENDING = ("complete", "errored")
# These may quote anything, such as a provisioner's output. So their messages are never matched against the shapes.
_TYPES_WITH_USER_TEXT = ("provision_", "outputs", "planned_", "resource_drift")


def record(lines: Lines, at: int) -> Block:
    first = lines[at]
    try:
        data = json.loads(first.json or "")
        events = list(_events(data))
        is_read = events or data["type"].startswith(_TYPES_WITH_USER_TEXT)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        is_read = False
    if not is_read:
        return Block([], silenced=[])
    below = list(takewhile(lambda line: line.line_no == first.line_no, lines.below(at)))
    return Block(
        below, silenced=[first, *(line for line in below if line.kind is not console.TraceLine)], events=events
    )


def _events(data: dict[str, Any]) -> Iterator[BlockEvent]:
    subject, _, step = data["type"].rpartition("_")
    if data["type"] == "version":
        tool, version = data["@message"].split()
        yield BlockEvent(console.StreamOpened, {"tool": tool, "version": version})
    elif data["type"] == "diagnostic":
        kind = console.ErrorShown if data["diagnostic"]["severity"] == "error" else console.WarningShown
        message = diagnostics.read_data(data["diagnostic"])
        for one in diagnostics.each_error(message, data["diagnostic"]["summary"].splitlines()):
            yield diagnostic_event(kind, one, is_own=True, headline=message.summary)
    elif data["type"] == "change_summary":
        operation, counts = data["changes"]["operation"], [data["changes"][key] for key in ("add", "change", "remove")]
        if operation == "plan":
            yield BlockEvent(console.Planned, dict(zip(("to_add", "to_change", "to_destroy"), counts, strict=True)))
        else:
            done = dict(zip(("added", "changed", "destroyed"), counts, strict=True))
            yield BlockEvent(console.Finished, {"command": operation.title(), **done})
    elif data["type"] in ("planned_change", "resource_drift"):
        if change := plans.read_change_data(data["change"], is_drift=data["type"] == "resource_drift"):
            yield change_event(change)
    elif subject in ("apply", "refresh", "ephemeral_op", "action") and step in (*_STEPS, *_STEPS_ENDING):
        hook = data["hook"]
        address = hook["action" if subject == "action" else "resource"]["addr"]
        verb = subject if subject in ("refresh", "action") else hook["action"]
        seconds = f"{hook['elapsed_seconds']}s" if "elapsed_seconds" in hook else None
        fields = {
            "address": address,
            "verb": verb,
            "elapsed": seconds,
            "took": seconds,
            "has_failed": step == "errored",
        }
        yield BlockEvent(_STEPS.get(step, console.ProgressEnded), fields)
