"""Splits a visit's duration into its wait for a parallelism slot and its work.

With `-parallelism=1`, four resources that take 1 s each all start their visits at once, and end after 1, 2, 3 and 4 s.
So the work is counted from the visit's first step, or from its start if the log shows that a slot was free.
"""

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
    work_started_at = first_step_at if visit.may_have_waited else started_at
    if shown_ms is None:
        ended_at = end.at if end and started_at is not None and visit not in endings.panicked else None
    else:
        # The console's `after 3s` counts from the start of the work.
        ended_at = (
            None if (shown_from := first_step_at or work_started_at) is None else shown_from + int(shown_ms * 1000)
        )

    work_started_at = None if visit.is_container else work_started_at
    duration, work = milliseconds(started_at, ended_at), milliseconds(work_started_at, ended_at)
    if shown_ms is not None and not visit.is_logged:
        duration = work = shown_ms
    elif duration is None and visit.elapsed_ms is not None and endings.status(visit) == "error":
        # A failed operation prints no end. It took at least as long as its last `Still creating... [10s elapsed]`.
        duration, work, timed_by = visit.elapsed_ms, visit.elapsed_ms, LOWER_BOUND
    return Timing(
        end.line_no if end else None,
        ended_at,
        duration,
        milliseconds(started_at, work_started_at) if visit.is_logged else None,
        work,
        1000.0 if timed_by in ("console", LOWER_BOUND) else visit.start.resolution_ms,
        None if duration is None else timed_by,
    )


def last_time(walk: Walk, timings: Mapping[Visit, Timing]) -> int | None:
    """The latest start or end of the walk's visits. None if the log shows only their steps, as it does below TRACE."""
    times = [at for visit in walk.visits if (at := timings[visit].ended_at) is not None]
    if times or any(visit.is_logged for visit in walk.visits):
        times += [at for visit in walk.visits if (at := visit.started_at) is not None]
    return max(times, default=None)
