"""Decides whether a run's times show how long it took. If they do not, its end is unknown.

  2024-03-04T05:06:07.123Z [ERROR] provider: ...
  acme_disk.a: Creation complete after 5m0s
  2024-03-04T05:06:07.456Z [ERROR] provider: ...

From its first time to its last this run took a third of a second, which its own console shows to be wrong.
"""

from pipeline.derive.walks.model import milliseconds
from pipeline.derive.walks.progress import ROUNDING_MS
from pipeline.grammar.durations import go_duration_ms
from pipeline.runs.run import Run
from pipeline.scan.envelopes import LEVELS
from pipeline.scan.messages.banner import Banner, HomeDetected
from pipeline.scan.messages.console import (
    LAST_WORDS,
    ErrorShown,
    Planned,
    ProgressContinued,
    ProgressEnded,
    ProgressStarted,
    StreamOpened,
)

_STEP_US = 1_000_000  # The resolution of the coarsest clock that a log has.


def with_known_length(run: Run) -> Run:
    """The same run, lasting for as long as `etl record` saw it run, or else as its own times show.

    The recorder knows better, since Terraform logs nothing while it waits for a lock or is killed. Its time is used if
    the two clocks agree. But if it ran a script, that may have gone on after the run printed its result.
    """
    span, invocation, alive_at = run.span, run.segment.invocation, run.segment.recorded.alive_at
    if invocation and alive_at and span.first_at and span.last_at and run.has(Banner, StreamOpened):
        is_one_clock = (invocation.started.at or 0) - _STEP_US <= span.first_at <= alive_at + _STEP_US
        if is_one_clock and (invocation.started.is_tool or not run.has(*LAST_WORDS, Planned, ErrorShown)):
            return run.lasting_until(max(alive_at, span.last_at))
    return _with_logged_length(run)


def _with_logged_length(run: Run) -> Run:
    """The same run, with no end if its times do not cover its work. That is so in three cases:

    - Only one line has a time.
    - The console shows an operation that took longer than the times span. If they are a CI system's, it got all the
      lines at once, so they are dropped from the events too.
    - Progress lines lie above the first line with a time, or below the last.
    """
    span = run.span
    if span.first_timed_line is None or span.last_timed_line in (None, span.first_timed_line):
        return run.without_end()
    if not (progress := run.of(ProgressStarted, ProgressContinued, ProgressEnded)):
        return run
    begun = {event.address for event in run.of(ProgressStarted)}
    shown_durations = {event.took for event in run.of(ProgressEnded) if event.address in begun}
    shown_durations |= {event.elapsed for event in run.of(ProgressContinued) if event.address in begun}
    longest_ms = (milliseconds(span.first_at, span.last_at) or 0) + ROUNDING_MS + (span.step_ms or 0)
    if any((go_duration_ms(text) or 0) > longest_ms for text in shown_durations):
        return run.without_times() if span.stamp_ms else run.without_end()
    # At DEBUG or TRACE Terraform logs until it exits. A console that is pasted above or below such a log adds no time.
    is_whole_log = run.has(Banner) and span.level is not None and span.level <= LEVELS.index("DEBUG")
    is_spanned = span.first_timed_line <= progress[0].line_no and progress[-1].line_no <= (span.last_timed_line or 0)
    return run if is_whole_log or is_spanned else run.without_end()


def is_lower_bound(run: Run) -> bool:
    """Whether the run may have begun long before its log does, as an excerpt or a provider's own log may."""
    return run.span.clock == "log" and not run.has(Banner, StreamOpened, HomeDetected)
