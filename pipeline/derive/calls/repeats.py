"""Tells why a request is sent again. A retry follows a failure, and a poll asks whether something is ready yet.

  PUT /disks/a   429                                  GET /disks/a   200 {"state": "creating"}
  PUT /disks/a   200   a retry                        GET /disks/a   200 {"state": "ready"}      a poll

The sleep before a retry is `backoff_ms`, and the sleep before a poll is `poll_ms`. The SDK calls the loop that polls a
"waiter". docs/api-calls.md lists the rules as a user sees them.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.derive.calls.attempts import Attempt
from pipeline.derive.calls.pauses import Pauses
from pipeline.derive.walks.model import milliseconds
from pipeline.grammar.http import THROTTLE_OR_QUOTA, is_not_ready, is_read, is_status_check

_LONGEST_SLEEP_MS = 360_000  # The AWS provider backs off for up to five minutes, and waiters sleep for up to three.
_SHORTEST_POLL_MS = 190  # The SDK's waiters first sleep for 200 ms.
_SHORTEST_TIMEOUT_MS = 500  # No client gives up on a response sooner.
_MAX_AWAITING_RETRY = 64  # This many failures of one call may wait for their retry, which bounds the work.

_Written = dict[tuple[str | None, str | None], int]  # For a service and a path, the `seq` of the last write to it.


def link_retries(attempts: Sequence[Attempt]) -> None:
    """Gives each attempt its number, the one before it, and the sleep between them."""
    failed: dict[object, deque[Attempt]] = defaultdict(lambda: deque(maxlen=_MAX_AWAITING_RETRY))
    for attempt in attempts:
        call = attempt.request.invocation_id or attempt.subject
        if attempt.previous is None and attempt.number != 1 and call in failed:
            attempt.previous = next((earlier for earlier in failed[call] if _is_retry(attempt, earlier)), None)
            if attempt.previous:
                failed[call].remove(attempt.previous)
        if attempt.previous:
            _link_to_previous(attempt, attempt.previous)
        elif attempt.number is None and attempt.paired_by != "response":
            attempt.number = 1
        if attempt.outcome == "unanswered" or (
            attempt.answer and attempt.answer.has_failed and not attempt.answer.implies_retry
        ):
            failed[call].append(attempt)


def _is_retry(attempt: Attempt, earlier: Attempt) -> bool:
    """Whether `attempt` retries `earlier`, which asked the same thing and failed or got no answer."""
    answer = earlier.answer
    if answer and answer.record.seq > attempt.record.seq:
        return False
    if attempt.number is not None:
        return earlier.number == attempt.number - 1
    gap_ms = milliseconds(answer.record.at if answer else earlier.started_at, attempt.started_at) or 0
    if answer is None:
        # `earlier` timed out, or is an equal request that was sent alongside. It timed out if both are of one RPC,
        # which makes one call at a time, or if enough time has passed.
        is_in_turn = attempt.request.request_id is not None or gap_ms >= _SHORTEST_TIMEOUT_MS
        return is_in_turn and gap_ms <= _LONGEST_SLEEP_MS and attempt.answer is not None
    wakes_at = None if earlier.paired_by == "order" else answer.wakes_at
    if wakes_at is not None and attempt.started_at is not None:
        return -attempt.record.resolution_ms - 50 <= (attempt.started_at - wakes_at) / 1000 <= _LONGEST_SLEEP_MS
    return answer.invites_retry and gap_ms <= _LONGEST_SLEEP_MS


def _link_to_previous(attempt: Attempt, previous: Attempt) -> None:
    previous.is_retried = True
    if previous.outcome == "unanswered":
        previous.outcome = "lost"
    if attempt.number is None and previous.number is not None:
        attempt.number = previous.number + 1
    sleep_ms = previous.answer.sleep_ms if previous.answer else None
    attempt.backoff_ms = milliseconds(previous.ended_at, attempt.started_at) if sleep_ms is None else sleep_ms
    # AWS's LimitExceededException is a rate limit or a full quota. If a retry succeeds, it was the rate.
    if attempt.answer and not attempt.answer.has_failed:
        earlier: Attempt | None = previous
        while earlier and earlier.error_code == THROTTLE_OR_QUOTA:
            earlier.is_throttled, earlier = True, earlier.previous


@dataclass
class _Series:
    """Calls that ask the same thing, with sleeps between them. It may or may not turn out to be a waiter's."""

    polls: list[Attempt]
    last: Attempt  # The latest attempt, which may be a retry.
    gaps_ms: list[float] = field(default_factory=list)
    announced: list[int] = field(default_factory=list)  # The indexes of the gaps that the SDK announced.


def mark_polls(attempts: Sequence[Attempt], pauses: Pauses) -> None:
    """Numbers the polls among one walk's attempts, and gives each the sleep before it."""
    finder = _PollFinder(pauses)
    for attempt in attempts:
        finder.add(attempt)
    finder.number_polls()
    for attempt in attempts:
        if attempt.previous:
            attempt.poll_no = attempt.previous.poll_no


class _PollFinder:
    """Collects repeated calls into series, and then decides which series are a waiter's."""

    def __init__(self, pauses: Pauses) -> None:
        self._pauses = pauses
        self._open: dict[object, _Series] = {}  # By subject.
        self._ended: list[_Series] = []
        self._latest_in_rpc: dict[str, Attempt] = {}
        self._written: _Written = {}
        self._status_urls: set[str | None] = set()  # From the Location of a "201 Created" or "202 Accepted".

    def add(self, attempt: Attempt) -> None:
        rpc_id, operation = attempt.request.request_id, attempt.operation or ""
        before_in_rpc = None
        if rpc_id:
            before_in_rpc, self._latest_in_rpc[rpc_id] = self._latest_in_rpc.get(rpc_id), attempt
        if attempt.status in (201, 202) and attempt.answer and attempt.answer.record.location:
            self._status_urls.add(attempt.answer.record.location)
        series = self._open.get(attempt.subject)
        is_write = not (is_read(operation) or is_status_check(operation))
        if is_write:
            self._written[attempt.service, attempt.path] = attempt.record.seq
            if not self._may_repeat_write(attempt, series):
                return
        if series is None:
            self._open[attempt.subject] = _Series([attempt], attempt)
        elif attempt.previous:
            series.last = attempt  # A retry of the last poll is not another poll.
        elif not self._continue_series(series, attempt, before_in_rpc or series.last, is_write):
            self._ended.append(series)
            self._open[attempt.subject] = _Series([attempt], attempt)

    def _may_repeat_write(self, attempt: Attempt, series: _Series | None) -> bool:
        """A provider may repeat a refused write, such as a DELETE that gets 409 until a dependent object is gone.

        Only an RPC's id or an announced sleep can tell that from two resources that make the same write.
        """
        is_refused = _is_refused(attempt) or (series is not None and _is_refused(series.last))
        return is_refused and bool(attempt.request.request_id or self._pauses.has_sleeps(attempt))

    def _continue_series(self, series: _Series, attempt: Attempt, before: Attempt, is_write: bool) -> bool:
        """Adds the attempt to the series, or returns False. `before` is the call after which the client slept."""
        rpc_id = attempt.request.request_id
        gap_ms = announced_ms = self._pauses.take_sleep(series.last, attempt)
        if gap_ms is None and (rpc_id or not (is_write or self._is_next_test_step(series.last, attempt))):
            gap_ms = _sleep_before(attempt, before, series, self._written)
        if gap_ms is None:
            return False
        if (announced_ms or rpc_id) and _is_rejected(series.last):
            # A provider's own loop also repeats calls that were denied or invalid. Those are retries, and not polls.
            _mark_as_retry(attempt, series.last, gap_ms)
        else:
            if announced_ms:
                series.announced.append(len(series.gaps_ms))
            series.polls.append(attempt)
            series.gaps_ms.append(gap_ms)
        series.last = attempt
        return True

    def _is_next_test_step(self, earlier: Attempt, attempt: Attempt) -> bool:
        """Each step of an acceptance test reads everything again, and that is no poll."""
        return self._pauses.has_step_between(earlier, attempt) and not is_status_check(attempt.operation or "")

    def number_polls(self) -> None:
        for series in (*self._ended, *self._open.values()):
            if _is_waiter(series, self._written, self._status_urls):
                _number_polls(series.polls, series.gaps_ms)
            elif series.announced:  # Then only the calls around the announced sleeps are certain to be polls.
                first, last = series.announced[0], series.announced[-1]
                _number_polls(series.polls[first : last + 2], series.gaps_ms[first : last + 1])


def _number_polls(polls: Sequence[Attempt], gaps_ms: Sequence[float]) -> None:
    for number, (poll, gap_ms) in enumerate(zip(polls, (None, *gaps_ms), strict=True), 1):
        poll.poll_no, poll.poll_ms = number, gap_ms


def _mark_as_retry(attempt: Attempt, previous: Attempt, sleep_ms: float) -> None:
    attempt.previous, attempt.backoff_ms, previous.is_retried = previous, sleep_ms, True
    if attempt.request.attempt is None and previous.number is not None:
        attempt.number = previous.number + 1


def _is_refused(attempt: Attempt) -> bool:
    """Whether it failed in a way that an HTTP client does not retry by itself, such as a 403, 404 or 409."""
    return attempt.answer is not None and attempt.answer.has_failed and not attempt.answer.invites_retry


def _is_rejected(attempt: Attempt) -> bool:
    """Whether it was refused as invalid or not allowed, and not because something is missing or in the way."""
    return _is_refused(attempt) and not is_not_ready(attempt.status, attempt.error_code)


def _sleep_before(attempt: Attempt, before: Attempt, series: _Series, written: _Written) -> float | None:
    """The gap since the answer to `before`, or None if that does not look like a waiter's sleep."""
    answer = before.answer
    gap_ms = milliseconds(answer.record.at, attempt.started_at) if answer else None
    if gap_ms is None or gap_ms > _LONGEST_SLEEP_MS or (answer and answer.record.seq > attempt.record.seq):
        return None
    if is_status_check(attempt.operation or ""):
        return gap_ms
    # A read after another write to the same path starts a new wait. In AWS's APIs a path need not name the object.
    has_own_path = attempt.request.operation is None and attempt.method == "GET"
    if has_own_path and written.get((attempt.service, attempt.path), 0) > series.last.record.seq:
        return None
    # Several resources may read the same thing. With no RPC id to tell them apart, it counts as a waiter only if its
    # gaps stay the same or grow.
    is_steady = (
        attempt.request.request_id
        or not series.gaps_ms
        or gap_ms >= 0.8 * series.gaps_ms[-1] - attempt.record.resolution_ms
    )
    return gap_ms if gap_ms >= _SHORTEST_POLL_MS and is_steady else None


def _is_waiter(series: _Series, written: _Written, status_urls: set[str | None]) -> bool:
    """Whether the series is a waiter's. The less else shows that, the more calls it takes."""
    first = series.polls[0]
    if is_status_check(first.operation or ""):
        return True
    if first.request.request_id or first.request.target in status_urls:
        return len(series.polls) > 1
    # Three reads of something that this walk wrote: to its own path, or by a POST to its collection.
    path = first.path or ""
    is_changed = (first.service, first.path) in written or (first.service, path.rpartition("/")[0]) in written
    return len(series.polls) > 2 and is_changed
