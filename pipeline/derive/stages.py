"""Cuts a run's whole length into stages: installing, the state lock, reading and writing state, walks and approval.

No line ends most of them, so each lasts until a line shows that core is at something else.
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
_CLOSINGS = (backend.LockReleased, Shutdown, console.Finished, console.InitFinished, console.ErrorShown)
# No walk goes on past one of these. It may go on past a lock or a read, which a data source can cause.
_PAST_WALKS = (*_CLOSINGS, backend.Prompted, backend.MovedOn, BuildStarted, console.PlanShown, console.Planned)
_MARKS = {*_BEGINS, *_PAST_WALKS, backend.LockTaken, console.InitStarted}
_WAITS = ("state_lock", "state_read", "approval")
_ANSWERS = (backend.BackendEvent, console.ErrorShown)  # These come as soon as a wait is over.


class Stage(NamedTuple):
    phase: str
    line_no: int
    start: int | None  # Microseconds. None in a run with no clock.
    end: int | None
    is_open: bool = False  # The log ends in it.
    is_upper_bound: bool = False  # Its end is not logged, and slow work that logs nothing may follow it.


class _Turn(NamedTuple):
    """Where the run enters a phase."""

    phase: str
    event: Event
    at: int | None


def read_workspace(run: Run) -> str | None:
    named = run.of(backend.StateRequested, backend.LockRequested, backend.Prompted, backend.RemoteRunLinked)
    return next((event.workspace for event in named if event.workspace), None)


def read_stages(run: Run, walks: Walks, timings: Mapping[Visit, Timing], endings: Endings) -> list[Stage]:
    """Of a run with no clock, only the stage that it is waiting in."""
    hung = {visit.walk for visit in walks.visits if endings.status(visit) == "unfinished"}
    ends = {walk: _own_end(walk, timings) for walk in walks.walks if walk not in hung}
    marks: list[Event] = run.of(*_MARKS)
    turns = list(_turns(run, marks, walks.walks, ends))
    last = turns[-1] if turns else None
    is_open = last is not None and (any(walk.start is last.event for walk in hung) or _is_waiting(run, last, marks))
    first_at, last_at = run.span.first_at, run.span.last_at
    if first_at is None or last_at is None:
        return [Stage(last.phase, last.event.line_no, None, None, is_open)] if last and is_open else []

    stages, phase, line_no, start = [], _OTHER, run.segment.first_line or 0, first_at
    for turn in _past_last_attempts(turns):
        if turn.phase != phase:
            end = min(max(turn.at or start, start), last_at)  # Clocks step back.
            is_loose = phase in _WAITS and not isinstance(turn.event, _ANSWERS)
            stages.append(Stage(phase, line_no, start, end, is_upper_bound=is_loose))
            phase, line_no, start = turn.phase, turn.event.line_no, end
    return [*stages, Stage(phase, line_no, start, last_at, is_open)]


def _turns(run: Run, marks: list[Event], walks: Sequence[Walk], ends: Mapping[Walk, _Turn | None]) -> Iterator[_Turn]:
    timed = [mark for mark in marks if _is_timely(run, mark)]
    stops = [*(walk.start.seq for walk in walks), NEVER]
    yield from _between_walks(between(timed, 0, stops[0]))
    for walk, stop in zip(walks, stops[1:], strict=True):
        later, end = between(timed, walk.start.seq, stop), ends.get(walk)
        # An init walk only loads modules. With no line to end it, it would take the start of every provider as well.
        is_unbounded = walk.kind == "init" and not walk.visits
        yield _Turn(_OTHER if is_unbounded else walk.kind or _OTHER, walk.start, walk.start.at)
        past = end.event.seq if end else _first_past(walk, later, between(marks, walk.start.seq, stop))
        # From 1.15 modules are installed within the init walk.
        if walk.kind == "init" and later and isinstance(later[0], backend.Installing) and later[0].seq < past:
            past = later[0].seq
        elif end:
            yield end
        yield from _between_walks(between(later, past, stop))


def _is_timely(run: Run, mark: Event) -> bool:
    """Beside a log, a console line has only the time of the log line above it: too early to end anything by."""
    if mark.own_time is not None:
        return True
    is_echo = isinstance(mark, (backend.LockAwaited, backend.Prompted)) and run.has(backend.LockRequested)
    return type(mark) in _BEGINS and not is_echo


def _own_end(walk: Walk, timings: Mapping[Visit, Timing]) -> _Turn | None:
    """That of its last visit. Below TRACE a log shows only some visits, and a console may show no end of a refresh."""
    is_shown_whole = walk.known_by == "console" and all(timings[visit].ended_at is not None for visit in walk.visits)
    at = last_time(walk, timings) if is_shown_whole or any(visit.is_logged for visit in walk.visits) else None
    return None if at is None else _Turn(_OTHER, _last_line(walk), at)


def _last_line(walk: Walk) -> Event:
    return max([walk.start, *(visit.end or visit.start for visit in walk.visits)], key=SEQ)


def _first_past(walk: Walk, timed: list[Event], marks: list[Event]) -> int:
    """Where a walk whose own end is not logged is over."""
    # The state is also saved during a walk. Only the last time, in a run that then closes, comes after it.
    saves = [mark for mark in timed if isinstance(mark, backend.StateSaved)]
    final = max(saves, key=lambda save: (save.is_start, save.seq), default=None)
    if final and not any(isinstance(mark, _CLOSINGS) for mark in between(marks, final.seq, NEVER)):
        final = None
    later = between(timed, _last_line(walk).seq, NEVER)
    return next((mark.seq for mark in later if mark is final or isinstance(mark, _PAST_WALKS)), NEVER)


def _between_walks(marks: Sequence[Event]) -> Iterator[_Turn]:
    phase = _OTHER
    for mark in marks:
        if not (phase == "state_write" and isinstance(mark, backend.StateFetched)):
            phase = _BEGINS.get(type(mark), _OTHER)
            yield _Turn(phase, mark, mark.at)


def _past_last_attempts(turns: Sequence[_Turn]) -> Iterator[_Turn]:
    """Where no line says that the lock was taken, the last attempt took it."""
    for turn, following in pairwise(turns):
        has_won = isinstance(turn.event, backend.LockTried) and not isinstance(following.event, _ANSWERS)
        yield turn._replace(phase=_OTHER) if has_won else turn
    yield from turns[-1:]


def _is_waiting(run: Run, last: _Turn, marks: Sequence[Event]) -> bool:
    """A healthy log may also end with an install, a download or a write, whose ends only the console shows."""
    if not marks or (marks[-1].seq > last.event.seq and type(marks[-1]) not in _BEGINS) or run.has(Interrupted):
        return False
    if last.phase == "install":
        return run.has(console.InitStarted)
    return last.phase in _WAITS and not isinstance(last.event, backend.StateFetched)
