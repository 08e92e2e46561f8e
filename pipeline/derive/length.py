"""How much of a run's length its times show."""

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

_STEP_US = 1_000_000  # Of the coarsest clock that a log has.


def with_known_length(run: Run) -> Run:
    """The same run, lasting for as long as the recorder saw it run, or else as its own times show.

    Terraform logs nothing as it waits for a lock or is killed. A script may go on after a run has had its say, though.
    """
    span, invocation, alive_at = run.span, run.segment.invocation, run.segment.recorded.alive_at
    if invocation and alive_at and span.first_at and span.last_at and run.has(Banner, StreamOpened):
        is_one_clock = (invocation.started.at or 0) - _STEP_US <= span.first_at <= alive_at + _STEP_US
        if is_one_clock and (invocation.started.is_tool or not run.has(*LAST_WORDS, Planned, ErrorShown)):
            return run.lasting_until(max(alive_at, span.last_at))
    return _with_logged_length(run)


def _with_logged_length(run: Run) -> Run:
    """The same run, with no end if its times do not span its work.

    The few log lines that a crash prints on the console do not, nor does one line of a wrapper's. Nor do the stamps of
    a CI system that received all lines at once, and those time nothing else either.
    """
    span = run.span
    if span.first_timed_line is None or span.last_timed_line in (None, span.first_timed_line):
        return run.without_end()
    if not (progress := run.of(ProgressStarted, ProgressContinued, ProgressEnded)):
        return run
    begun = {event.address for event in run.of(ProgressStarted)}
    told = {event.took for event in run.of(ProgressEnded) if event.address in begun}
    told |= {event.elapsed for event in run.of(ProgressContinued) if event.address in begun}
    longest_ms = (milliseconds(span.first_at, span.last_at) or 0) + ROUNDING_MS + (span.step_ms or 0)
    if any((go_duration_ms(text) or 0) > longest_ms for text in told):
        return run.without_times() if span.stamp_ms else run.without_end()
    # At DEBUG core logs until it exits, so a console above or below such a log is only a second view of it.
    is_whole_log = run.has(Banner) and span.level is not None and span.level <= LEVELS.index("DEBUG")
    is_spanned = span.first_timed_line <= progress[0].line_no and progress[-1].line_no <= (span.last_timed_line or 0)
    return run if is_whole_log or is_spanned else run.without_end()


def is_lower_bound(run: Run) -> bool:
    """Whether the run may have begun long before its log does, as an excerpt or a provider's own log may."""
    return run.span.clock == "log" and not run.has(Banner, StreamOpened, HomeDetected)
