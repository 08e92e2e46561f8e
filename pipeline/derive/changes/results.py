"""Finds what became of each planned change: applied, failed, in flight or not started.

After `Apply complete!` all are applied. Otherwise each is matched with the visits of its address in the apply walk. A
run may also change resources with no plan in its text, as when it applies a saved plan, and those changes are added.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.derive.changes.planned import Counts, Listed, Plan, counted, read_plan
from pipeline.derive.errors import Error
from pipeline.derive.walks.model import APPLYING_WALKS, CHANGES, Visit, Walks
from pipeline.derive.walks.status import Endings
from pipeline.grammar.plans import Change
from pipeline.runs.run import Run
from pipeline.scan.messages import console, steps

_SHOWS_CHANGES = (
    *(console.ChangeShown, console.Planned, console.OutputsPlanned, console.Finished),
    *(console.ProgressStarted, console.ProgressContinued, console.ProgressEnded),
    *(steps.ChangePlanned, steps.ChangeFound, steps.Applying),
)
# What the visits must have done for a change to be applied. Any other action needs just itself.
_ACTIONS_NEEDED: dict[str, set[str]] = {"replace": {"create", "delete"}, "move": set(), "forget": set()}
# The apply's visits, by address and by whether the object is a deposed one.
_Work = dict[tuple[str, bool], list[Visit]]


class Changes(NamedTuple):
    plan: Plan = Plan([], [], None)  # It includes the changes that only the apply shows.
    results: Sequence[str | None] = ()  # One for each of `plan.changes`.
    done: Counts | None = None

    @property
    def is_cut(self) -> bool:
        """Whether the changes do not add up to the plan's summary."""
        return self.plan.counts not in (None, counted(one.change for one in self.plan.changes))


def read_changes(
    run: Run, command: str | None, outcome: str, walks: Walks, endings: Endings, errors: Sequence[Error]
) -> Changes:
    """`terraform test` destroys whatever it creates, so it has no changes."""
    if command == "test" or not run.has(*_SHOWS_CHANGES):
        return Changes()
    plan, finished = read_plan(run, walks), run.first(console.Finished)
    work: _Work = defaultdict(list)
    for visit in walks.visits:
        if visit.walk.kind in (*APPLYING_WALKS, "import") and visit.is_resource and _action_taken(visit, endings):
            work[visit.address.address, _is_deposed(visit)].append(visit)
    if not (work or finished):
        return Changes(plan, [None] * len(plan.changes))

    failed = _failed_unnamed(work, endings, errors if outcome == "error" else ())
    changes = plan.changes + _unplanned(work, {one.change.address for one in plan.changes}, endings)
    results = []
    for _, change in changes:
        visits = work.get((change.address, change.deposed_key is not None), [])
        if change.action == "replace":  # With create_before_destroy the old object is deposed first.
            visits = visits + work.get((change.address, True), [])
        statuses = [
            (_action_taken(visit, endings), "error" if visit in failed else endings.status(visit)) for visit in visits
        ]
        results.append("applied" if finished else _result(change, statuses))
    return Changes(plan._replace(changes=changes), results, _done(finished, work, endings))


def _failed_unnamed(work: _Work, endings: Endings, errors: Sequence[Error]) -> set[Visit]:
    """The unfinished visits that must have failed, though no error names them.

    Up to 0.14 an error on the console names only a resource block, or nothing. But Terraform prints errors only when
    nothing is in flight any more. So with enough such errors all these visits failed, and otherwise those of the
    blocks.
    """
    unfinished = {visit for visits in work.values() for visit in visits if endings.status(visit) == "unfinished"}
    unmatched = [error for error in errors if error.shown and not error.visit]
    if len(unmatched) >= len(unfinished):
        return unfinished
    blocks = tuple(error.subject.block for error in unmatched if error.subject)
    return {visit for visit in unfinished if visit.address.block.endswith(blocks)}


def _action_taken(visit: Visit, endings: Endings) -> str | None:
    """What the visit did, or `error` if it failed before it could act."""
    action = endings.action(visit)
    if action in CHANGES:
        has_acted = visit.is_applying or _has_failed(visit, endings)
        return action if has_acted and visit.address.mode == "managed" else None
    return action if action in ("read", "import") else "error" if _has_failed(visit, endings) else None


def _has_failed(visit: Visit, endings: Endings) -> bool:
    return endings.status(visit) in ("error", "panicked")


def _is_deposed(visit: Visit) -> bool:
    return "deposed" in visit.address.suffix or getattr(visit.start, "is_deposed", False)


def _unplanned(work: _Work, planned: set[str], endings: Endings) -> list[Listed]:
    """The changes that the apply made and the plan does not show.

    A create and a delete of one address are one replacement, also if the object that was deleted is a deposed one.
    """
    changes = []
    for (address, is_deposed), visits in work.items():
        is_replaced = (address, False) in work and (address, True) in work
        actions = {_action_taken(visit, endings) for visit in visits} & {*CHANGES, "import"}
        if address not in planned and actions and not (is_replaced and is_deposed):
            is_replaced = "create" in actions and (is_replaced or "delete" in actions)
            action = "replace" if is_replaced else next(one for one in (*CHANGES, "import") if one in actions)
            change = Change(address, action, is_import="import" in actions, deposed_key="" if is_deposed else None)
            changes.append(Listed(visits[0].start.line_no, change))
    return changes


def _result(change: Change, statuses: Sequence[tuple[str | None, str]]) -> str | None:
    """What became of a change in a run with no `Apply complete!`. `statuses` has each visit's action and status.

    A replacement that is half done counts as in flight.
    """
    needed = {"create"} if change.keeps_old_object else _ACTIONS_NEEDED.get(change.action, {change.action})
    seen = {status for _, status in statuses}
    if seen & {"error", "panicked"}:
        return "failed"
    if "unfinished" in seen:
        return "in_flight"
    if not needed or "unknown" in seen:  # A move or a forget has no visit, or the log does not show the end.
        return None
    done = needed & {step for step, _ in statuses}
    return "applied" if done == needed else "in_flight" if done else "not_started"


def _done(finished: console.Finished | None, work: _Work, endings: Endings) -> Counts | None:
    """How many resources were added, changed and destroyed: by the summary, or else by the visits that ended well."""
    if finished and finished.destroyed is not None:
        return Counts(finished.added or 0, finished.changed or 0, finished.destroyed)
    visits = [visit for own in work.values() for visit in own]
    if any(endings.status(visit) == "unknown" for visit in visits):
        return None
    made = Counter(_action_taken(visit, endings) for visit in visits if endings.status(visit) == "ok")
    return Counts(made["create"], made["update"], made["delete"])
