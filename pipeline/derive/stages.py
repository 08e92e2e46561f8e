"""Cuts a run's whole length into stages: installing, locking, reading and writing the state, walks and approval.

  backend/local: requesting state lock for workspace "default"     state_lock
  backend/local: reading remote state for workspace "default"      state_read
  backend/local: populating backendrun.LocalRun from current ...   other
  Starting graph walk: walkPlan                                    plan
  command: asking for input: "Do you want to perform ..."          approval

Most stages have no end line, so each lasts until a line shows that Terraform is doing something else. Such a line is
called a milestone here.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from pipeline.derive.walks.model import Visit, Walk, Walks
from pipeline.derive.walks.status import Endings
from pipeline.derive.walks.timing import Timing, last_time
from pipeline.runs.run import NEVER, Run, between
from pipeline.scan.events import SEQ, Event
from pipeline.scan.messages import backend, console
from pipeline.scan.messages.banner import Interrupted, Shutdown
from pipeline.scan.messages.graph import BuildStarted

_OTHER = "other"
_BEGINS: dict[type[Event], str] = {
    backend.Installing: "install",
    **dict.fromkeys((backend.LockRequested, backend.LockTried, backend.LockAwaited), "state_lock"),
    **dict.fromkeys((backend.StateRequested, backend.StateFetched), "state_read"),
    backend.Prompted: "approval",
    backend.StateSaved: "state_write",
}
# Milestones that show the run to be closing.
_CLOSINGS = (
    backend.LockReleased,
    backend.Declined,
    Shutdown,
    console.Finished,
    console.InitFinished,
    console.ErrorShown,
)
# Milestones that cannot come during a walk. A lock or a read of a state can, since a data source may cause one.
_PAST_WALKS = (*_CLOSINGS, backend.Prompted, backend.MovedOn, BuildStarted, console.PlanShown, console.Planned)
_MILESTONES = {*_BEGINS, *_PAST_WALKS, backend.LockTaken, console.InitStarted}
# The stages in which Terraform waits for someone else.
_WAITS = ("state_lock", "state_read", "approval")
_WAIT_ENDS = (backend.BackendEvent, console.ErrorShown)  # These are logged as soon as such a wait is over.


class Stage(NamedTuple):
    phase: str
    line_no: int
    start: int | None  # Microseconds. None in a run with no clock.
    end: int | None
    is_open: bool = False  # The log ends in it.
    is_upper_bound: bool = False  # Its end is not logged, so it may include slow work that logs nothing.


class _PhaseStart(NamedTuple):
    """The line and the time at which the run enters a phase."""

    phase: str
    event: Event
    at: int | None


def read_workspace(run: Run) -> str | None:
    named = run.of(backend.StateRequested, backend.LockRequested, backend.Prompted, backend.RemoteRunLinked)
    return next((event.workspace for event in named if event.workspace), None)


def read_stages(run: Run, walks: Walks, timings: Mapping[Visit, Timing], endings: Endings) -> list[Stage]:
    """A run with no clock gets at most one stage: the one that it is still in when the log ends."""
    hung = {visit.walk for visit in walks.visits if endings.status(visit) == "unfinished"}
    ends = {walk: _own_end(walk, timings) for walk in walks.walks if walk not in hung}
    milestones: list[Event] = run.of(*_MILESTONES)
    phase_starts = list(_phase_starts(run, milestones, walks.walks, ends))
    last = phase_starts[-1] if phase_starts else None
    is_open = last is not None and (
        any(walk.start is last.event for walk in hung) or _is_waiting(run, last, milestones)
    )
    first_at, last_at = run.span.first_at, run.span.last_at
    if first_at is None or last_at is None:
        return [Stage(last.phase, last.event.line_no, None, None, is_open)] if last and is_open else []

    stages, phase, line_no, start = [], _OTHER, run.segment.first_line or 0, first_at
    for entry in _with_lock_taken(phase_starts):
        if entry.phase != phase:
            end = min(max(entry.at or start, start), last_at)  # A clock may step back.
            is_inexact = phase in _WAITS and not isinstance(entry.event, _WAIT_ENDS)
            stages.append(Stage(phase, line_no, start, end, is_upper_bound=is_inexact))
            phase, line_no, start = entry.phase, entry.event.line_no, end
    return [*stages, Stage(phase, line_no, start, last_at, is_open)]


def _phase_starts(
    run: Run, milestones: list[Event], walks: Sequence[Walk], ends: Mapping[Walk, _PhaseStart | None]
) -> Iterator[_PhaseStart]:
    """Every change of phase, in order: those before the first walk, and then each walk and those after it."""
    timed = [milestone for milestone in milestones if _has_usable_time(run, milestone)]
    stops = [*(walk.start.seq for walk in walks), NEVER]
    yield from _between_walks(between(timed, 0, stops[0]))
    for walk, stop in zip(walks, stops[1:], strict=True):
        later, end = between(timed, walk.start.seq, stop), ends.get(walk)
        # An init walk only loads modules. If it has no visits, nothing ends it, and it would be given the time that the
        # providers then take to start.
        is_unbounded = walk.kind == "init" and not walk.visits
        yield _PhaseStart(_OTHER if is_unbounded else walk.kind or _OTHER, walk.start, walk.start.at)
        past = end.event.seq if end else _first_milestone_after(walk, later, between(milestones, walk.start.seq, stop))
        # From 1.15 modules are installed within the init walk.
        if walk.kind == "init" and later and isinstance(later[0], backend.Installing) and later[0].seq < past:
            past = later[0].seq
        elif end:
            yield end
        yield from _between_walks(between(later, past, stop))


def _has_usable_time(run: Run, milestone: Event) -> bool:
    """Whether the milestone's time is good enough to start a stage at.

    A console line that is mixed into a log has only the time of the log line above it. That is too early to end a stage
    by. It may begin one, unless the log has its own line for that.
    """
    if milestone.own_time is not None:
        return True
    is_also_logged = isinstance(milestone, (backend.LockAwaited, backend.Prompted)) and run.has(backend.LockRequested)
    return type(milestone) in _BEGINS and not is_also_logged


def _own_end(walk: Walk, timings: Mapping[Visit, Timing]) -> _PhaseStart | None:
    """The end of the walk's last visit, if all its visits are seen.

    They are not below TRACE, where a log shows only some, nor if the console shows a refresh, which has no end line.
    """
    is_shown_whole = walk.known_by == "console" and all(timings[visit].ended_at is not None for visit in walk.visits)
    at = last_time(walk, timings) if is_shown_whole or any(visit.is_logged for visit in walk.visits) else None
    return None if at is None else _PhaseStart(_OTHER, _last_line(walk), at)


def _last_line(walk: Walk) -> Event:
    return max([walk.start, *(visit.end or visit.start for visit in walk.visits)], key=SEQ)


def _first_milestone_after(walk: Walk, timed: list[Event], milestones: list[Event]) -> int:
    """The `seq` of the first milestone after a walk whose own end is not logged."""
    # The state is saved during a walk too. Only the last save is after it, and only if the run then closes.
    saves = [milestone for milestone in timed if isinstance(milestone, backend.StateSaved)]
    final = max(saves, key=lambda save: (save.is_start, save.seq), default=None)
    if final and not any(isinstance(milestone, _CLOSINGS) for milestone in between(milestones, final.seq, NEVER)):
        final = None
    later = between(timed, _last_line(walk).seq, NEVER)
    return next(
        (milestone.seq for milestone in later if milestone is final or isinstance(milestone, _PAST_WALKS)), NEVER
    )


def _between_walks(milestones: Sequence[Event]) -> Iterator[_PhaseStart]:
    phase = _OTHER
    for milestone in milestones:
        # A backend may download the state in order to write it.
        if not (phase == "state_write" and isinstance(milestone, backend.StateFetched)):
            phase = _BEGINS.get(type(milestone), _OTHER)
            yield _PhaseStart(phase, milestone, milestone.at)


def _with_lock_taken(phase_starts: Sequence[_PhaseStart]) -> Iterator[_PhaseStart]:
    """Ends the wait for the lock at its last attempt, if no line says when the lock was taken.

    That attempt must have got the lock, or another attempt or an error would follow it.
    """
    for entry, following in pairwise(phase_starts):
        has_won = isinstance(entry.event, backend.LockTried) and not isinstance(following.event, _WAIT_ENDS)
        yield entry._replace(phase=_OTHER) if has_won else entry
    yield from phase_starts[-1:]


def _is_waiting(run: Run, last: _PhaseStart, milestones: Sequence[Event]) -> bool:
    """Whether the log ends while the run waits in this phase.

    A healthy log may also end with an install, a download or a write, since only the console shows their ends. So those
    do not count, except for an install in a run that has its console.
    """
    if (
        not milestones
        or (milestones[-1].seq > last.event.seq and type(milestones[-1]) not in _BEGINS)
        or run.has(Interrupted)
    ):
        return False
    if last.phase == "install":
        return run.has(console.InitStarted)
    return last.phase in _WAITS and not isinstance(last.event, backend.StateFetched)
