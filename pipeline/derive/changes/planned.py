"""Reads a run's plan: which resources it would change, and how.

  # acme_db.main will be created                           the console, or the -json stream
  Plan: 1 to add, 0 to change, 0 to destroy.               the summary
  writeChange: recorded Create change for acme_db.main     the log, at TRACE

The console says the most, so it is read first. The log adds what is missing, if the console's changes do not add up to
its summary, or there is none.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pipeline.derive.walks.model import Walks
from pipeline.grammar.addresses import read_address
from pipeline.grammar.plans import Change
from pipeline.runs.run import NEVER, Run
from pipeline.scan.messages import console, steps

_LOGGED_ACTIONS = {"Create": "create", "Update": "update", "Delete": "delete", "Read": "read", "Forget": "forget"}
# One step of an address, up to a dot or an opening bracket: `module`, `net`, `"eu"]`.
_STEP = re.compile(r'(?:[^.\["]|"(?:[^"\\]|\\.)*")+')  # Of an address, up to a dot or a bracket.


class Counts(NamedTuple):
    add: int
    change: int
    destroy: int


class Listed(NamedTuple):
    """A change, and the line that shows it."""

    line_no: int
    change: Change


class Plan(NamedTuple):
    changes: list[Listed]
    drifts: list[Listed]
    counts: Counts | None  # From the `Plan: ...` line.


def read_plan(run: Run, walks: Walks) -> Plan:
    shown = _each_once(_shown(run))
    changes = [one for one in shown if not one.change.is_drift]
    counts = _summary(run, changes)
    if counts != counted(one.change for one in changes):
        addresses = {one.change.address for one in changes}
        changes += [one for one in _each_once(_logged(run, walks)) if one.change.address not in addresses]
    return Plan(changes, [one for one in shown if one.change.is_drift], counts)


def counted(changes: Iterable[Change]) -> Counts:
    """As Terraform counts: a replacement is one to add and one to destroy."""
    actions = Counter("create" if change.keeps_old_object else change.action for change in changes)
    return Counts(actions["create"] + actions["replace"], actions["update"], actions["delete"] + actions["replace"])


def _summary(run: Run, changes: list[Listed]) -> Counts | None:
    planned = run.first(console.Planned)
    if planned is None:  # A plan that changes only outputs has no summary.
        return Counts(0, 0, 0) if run.has(console.OutputsPlanned) and not changes and _shows_start(run) else None
    if planned.has_no_changes:
        return Counts(0, 0, 0)
    if planned.to_add is None or planned.to_change is None or planned.to_destroy is None:
        return None
    return Counts(planned.to_add, planned.to_change, planned.to_destroy)


def _shows_start(run: Run) -> bool:
    """Whether the plan's start is in the text. If it begins at `Changes to Outputs:`, changes may be cut off above."""
    outputs = run.of(console.OutputsPlanned)[0]
    return outputs.line_no > (run.segment.first_line or 0) or run.segment.command is not None


def _each_once(changes: Iterable[Listed]) -> list[Listed]:
    """Keeps the first of equal changes, since a wrapper may print the plan again."""
    firsts: dict[object, Listed] = {}
    for one in changes:
        firsts.setdefault((one.change.address, one.change.action, one.change.deposed_key, one.change.is_drift), one)
    return list(firsts.values())


def _shown(run: Run) -> Iterator[Listed]:
    events = run.of(console.ChangeShown)
    heading, summary = run.first(console.PlanShown), run.first(console.Planned)
    # Up to 0.11 a change may be a bare `- acme_db.main`, which could as well be an item of a Markdown list. So it
    # counts only between the plan's heading, or its first certain change, and its summary.
    start = heading.seq if heading else next((event.seq for event in events if event.is_own), NEVER)
    stop = summary.seq if summary else NEVER
    for event in events:
        if event.is_own or start < event.seq < stop:
            change = Change(*(getattr(event, name) for name in Change._fields))
            yield Listed(event.line_no, change._replace(address=read_address(change.address).address))


def _logged(run: Run, walks: Walks) -> Iterator[Listed]:
    """The changes that the last plan walk records, and those that the apply graph is built from.

    Other walks record changes too, such as a refresh, or the ordinary plan that comes before a destroy's own.
    """
    if not run.has(steps.ChangePlanned, steps.ChangeFound):
        return
    in_order = sorted(walks.walks, key=lambda walk: walk.start.seq)
    starts = [walk.start.seq for walk in in_order]
    last_plan = max((at for at, walk in enumerate(in_order, 1) if (walk.kind or "").startswith("plan")), default=None)
    recorded = [event for event in run.of(steps.ChangePlanned) if bisect_right(starts, event.seq) == last_plan]

    moves = {move.new: move.old for move in run.of(steps.Moved)}
    triggered = {event.address for event in run.of(steps.ReplaceTriggered)}
    imported = {event.address for event in run.of(steps.ImportTargeted)}
    imported -= {event.address for event in run.of(steps.ImportSkipped)}
    events: list[steps.ChangePlanned | steps.ChangeFound] = [*recorded, *run.of(steps.ChangeFound)]
    for event in events:
        address, moved_from = event.address, _old_address(event.address, moves)
        # A replacement is logged as `DeleteThenCreate`, `CreateThenDelete` or the like.
        action = "replace" if "Then" in event.change else _LOGGED_ACTIONS.get(event.change)
        action = action or ("import" if address in imported else "move" if moved_from else None)
        # Like the console, list a data source only if its read is put off until the apply.
        if action and (action == "read") == (read_address(address).mode == "data"):
            change = Change(
                *(address, action, "replace_triggered_by" if action == "replace" and address in triggered else None),
                moved_from=moved_from,
                is_import=address in imported,
                deposed_key=event.deposed_key,
                keeps_old_object=action == "replace" and "Forget" in event.change,
            )
            yield Listed(event.line_no, change)


def _old_address(address: str, moves: dict[str, str]) -> str | None:
    """The address before a move, which may have been of the instance, its resource or a module around it."""
    ends = (step.end() for step in _STEP.finditer(address)) if moves else ()
    moved = max((end for end in ends if address[:end] in moves), default=None)
    return None if moved is None else moves[address[:moved]] + address[moved:]
