"""How long a visit waited for a parallelism slot, and how long it worked."""

from collections.abc import Mapping
from typing import NamedTuple

from pipeline.derive.walks.model import Visit, Walk, milliseconds
from pipeline.derive.walks.status import Endings

LOWER_BOUND = "console_elapsed"


class Timing(NamedTuple):
    end_line: int | None
    ended_at: int | None
    duration_ms: float | None
    wait_ms: float | None
    work_ms: float | None
    resolution_ms: float
    timed_by: str | None


def timing_of(visit: Visit, endings: Endings) -> Timing:
    end, timed_by = endings.end(visit)
    started_at, shown_ms = visit.started_at, visit.shown_ms
    first_step_at = visit.work.own_time if visit.work else None
    began = first_step_at if visit.may_have_waited else started_at
    if shown_ms is None:
        ended_at = end.at if end and started_at is not None and visit not in endings.panicked else None
    else:
        ended_at = None if (shown_from := first_step_at or began) is None else shown_from + int(shown_ms * 1000)

    began = None if visit.is_container else began
    duration, work = milliseconds(started_at, ended_at), milliseconds(began, ended_at)
    if shown_ms is not None and not visit.is_logged:
        duration = work = shown_ms
    elif duration is None and visit.elapsed_ms is not None and endings.status(visit) == "error":
        duration, work, timed_by = visit.elapsed_ms, visit.elapsed_ms, LOWER_BOUND  # A failure prints no end.
    return Timing(
        end.line_no if end else None,
        ended_at,
        duration,
        milliseconds(started_at, began) if visit.is_logged else None,
        work,
        1000.0 if timed_by in ("console", LOWER_BOUND) else visit.start.resolution_ms,
        None if duration is None else timed_by,
    )


def last_time(walk: Walk, timings: Mapping[Visit, Timing]) -> int | None:
    """That of its last visit. None if the log only shows some visits start, as it does below TRACE."""
    times = [at for visit in walk.visits if (at := timings[visit].ended_at) is not None]
    if times or any(visit.is_logged for visit in walk.visits):
        times += [at for visit in walk.visits if (at := visit.started_at) is not None]
    return max(times, default=None)
