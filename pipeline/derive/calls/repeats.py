"""Why a request is sent again: a retry follows a failure, and a poll asks whether something is ready."""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.derive.calls.attempts import Attempt
from pipeline.derive.calls.pauses import Pauses
from pipeline.derive.walks.model import milliseconds
from pipeline.grammar.http import THROTTLE_OR_QUOTA, is_not_ready, is_read, is_status_check

_LONGEST_SLEEP_MS = 360_000  # The AWS provider backs off for up to five minutes, and waiters sleep for up to three.
_SHORTEST_POLL_MS = 190  # The SDK's waiters begin with 200.
_SHORTEST_TIMEOUT_MS = 500
_MOST_ASLEEP = 64


def link_retries(attempts: Sequence[Attempt]) -> None:
    """Gives each attempt its number, the one before it, and the sleep between them."""
    failed: dict[object, deque[Attempt]] = defaultdict(lambda: deque(maxlen=_MOST_ASLEEP))
    for attempt in attempts:
        call = attempt.request.invocation_id or attempt.subject
        if attempt.previous is None and attempt.number != 1 and call in failed:
            attempt.previous = next((earlier for earlier in failed[call] if _is_retry(attempt, earlier)), None)
            if attempt.previous:
                failed[call].remove(attempt.previous)
        if attempt.previous:
            _follow(attempt, attempt.previous)
        elif attempt.number is None and attempt.paired_by != "response":
            attempt.number = 1
        if attempt.outcome == "unanswered" or (
            attempt.answer and attempt.answer.has_failed and not attempt.answer.implies_retry
        ):
            failed[call].append(attempt)


def _is_retry(attempt: Attempt, earlier: Attempt) -> bool:
    answer = earlier.answer
    if answer and answer.record.seq > attempt.record.seq:
        return False
    if attempt.number is not None:
        return earlier.number == attempt.number - 1
    gap_ms = milliseconds(answer.record.at if answer else earlier.started_at, attempt.started_at) or 0
    if answer is None:  # An RPC makes one call at a time. Others that are sent together are calls of their own.
        is_in_turn = attempt.request.request_id is not None or gap_ms >= _SHORTEST_TIMEOUT_MS
        return is_in_turn and gap_ms <= _LONGEST_SLEEP_MS and attempt.answer is not None
    wakes_at = None if earlier.paired_by == "order" else answer.wakes_at
    if wakes_at is not None and attempt.started_at is not None:
        return -attempt.record.resolution_ms - 50 <= (attempt.started_at - wakes_at) / 1000 <= _LONGEST_SLEEP_MS
    return answer.invites_retry and gap_ms <= _LONGEST_SLEEP_MS


def _follow(attempt: Attempt, previous: Attempt) -> None:
    previous.is_retried = True
    if previous.outcome == "unanswered":
        previous.outcome = "lost"
    if attempt.number is None and previous.number is not None:
        attempt.number = previous.number + 1
    sleep_ms = previous.answer.sleep_ms if previous.answer else None
    attempt.backoff_ms = milliseconds(previous.ended_at, attempt.started_at) if sleep_ms is None else sleep_ms
    # A limit that gives way to a retry was a limit on the rate.
    if attempt.answer and not attempt.answer.has_failed:
        earlier: Attempt | None = previous
        while earlier and earlier.error_code == THROTTLE_OR_QUOTA:
            earlier.is_throttled, earlier = True, earlier.previous


@dataclass
class _Series:
    """Calls that ask one thing, with sleeps between them."""

    polls: list[Attempt]
    last: Attempt  # The latest attempt, which may be a retry.
    gaps_ms: list[float] = field(default_factory=list)
    announced: list[int] = field(default_factory=list)  # Which of the gaps the SDK announced.


def mark_polls(attempts: Sequence[Attempt], pauses: Pauses) -> None:
    """Numbers the polls among one walk's attempts, and gives each the sleep before it.

    A provider's own loop also repeats calls that were denied or invalid. Those are retries, and not polls.
    """
    going: dict[object, _Series] = {}
    ended: list[_Series] = []
    latest: dict[str, Attempt] = {}  # In each RPC.
    written: dict[tuple[str | None, str | None], int] = {}  # The last change to each path of a service.
    locations: set[str | None] = set()
    for attempt in attempts:
        request, operation = attempt.request, attempt.operation or ""
        before = None
        if request.request_id:
            before, latest[request.request_id] = latest.get(request.request_id), attempt
        if attempt.status in (201, 202) and attempt.answer and attempt.answer.record.location:
            locations.add(attempt.answer.record.location)
        series = going.get(subject := attempt.subject)
        is_change = not (is_read(operation) or is_status_check(operation))
        if is_change:
            written[attempt.service, attempt.path] = attempt.record.seq
            # A provider that is refused a change may ask again. Only an RPC's id or an announced sleep shows that.
            is_refused = _is_refused(attempt) or (series and _is_refused(series.last))
            if not (is_refused and (request.request_id or pauses.has_sleeps(attempt))):
                continue
        if series and attempt.previous:
            series.last = attempt
            continue
        gap_ms = announced_ms = pauses.take_sleep(series.last, attempt) if series else None
        if series and gap_ms is None:
            # Each command of an acceptance test reads everything again. Tests overlap, so an RPC's id outweighs that.
            is_new_command = pauses.has_step_between(series.last, attempt) and not is_status_check(operation)
            is_apart = not request.request_id and (is_change or is_new_command)
            gap_ms = None if is_apart else _sleep_before(attempt, before or series.last, series, written)
        if series is None or gap_ms is None:
            going[subject] = _Series([attempt], attempt)
            if series:
                ended.append(series)
            continue
        if (announced_ms or request.request_id) and _is_rejected(series.last):
            _try_again(attempt, series.last, gap_ms)
        else:
            if announced_ms:
                series.announced.append(len(series.gaps_ms))
            series.polls.append(attempt)
            series.gaps_ms.append(gap_ms)
        series.last = attempt
    for series in (*ended, *going.values()):
        if _is_waiting(series, written, locations):
            _number(series.polls, series.gaps_ms)
        elif series.announced:
            first, last = series.announced[0], series.announced[-1]
            _number(series.polls[first : last + 2], series.gaps_ms[first : last + 1])
    for attempt in attempts:
        if attempt.previous:
            attempt.poll_no = attempt.previous.poll_no


def _number(polls: Sequence[Attempt], gaps_ms: Sequence[float]) -> None:
    for number, (poll, gap_ms) in enumerate(zip(polls, (None, *gaps_ms), strict=True), 1):
        poll.poll_no, poll.poll_ms = number, gap_ms


def _try_again(attempt: Attempt, previous: Attempt, sleep_ms: float) -> None:
    attempt.previous, attempt.backoff_ms, previous.is_retried = previous, sleep_ms, True
    if attempt.request.attempt is None and previous.number is not None:
        attempt.number = previous.number + 1


def _is_refused(attempt: Attempt) -> bool:
    return attempt.answer is not None and attempt.answer.has_failed and not attempt.answer.invites_retry


def _is_rejected(attempt: Attempt) -> bool:
    """Whether it was refused for what it asks, or for who asks it."""
    return _is_refused(attempt) and not is_not_ready(attempt.status, attempt.error_code)


def _sleep_before(
    attempt: Attempt, before: Attempt, series: _Series, written: dict[tuple[str | None, str | None], int]
) -> float | None:
    """None if it does not continue the series."""
    answer = before.answer
    gap_ms = milliseconds(answer.record.at, attempt.started_at) if answer else None
    if gap_ms is None or gap_ms > _LONGEST_SLEEP_MS or (answer and answer.record.seq > attempt.record.seq):
        return None
    if is_status_check(attempt.operation or ""):
        return gap_ms
    has_own_path = attempt.request.operation is None and attempt.method == "GET"
    if has_own_path and written.get((attempt.service, attempt.path), 0) > series.last.record.seq:
        return None
    # Without an RPC's id, only a steady or slowing beat tells a waiter from resources that read the same thing.
    is_steady = (
        attempt.request.request_id
        or not series.gaps_ms
        or gap_ms >= 0.8 * series.gaps_ms[-1] - attempt.record.resolution_ms
    )
    return gap_ms if gap_ms >= _SHORTEST_POLL_MS and is_steady else None


def _is_waiting(series: _Series, written: dict[tuple[str | None, str | None], int], locations: set[str | None]) -> bool:
    first = series.polls[0]
    if is_status_check(first.operation or ""):
        return True
    if first.request.request_id or first.request.target in locations:
        return len(series.polls) > 1
    path = first.path or ""
    is_changed = (first.service, first.path) in written or (first.service, path.rpartition("/")[0]) in written
    return len(series.polls) > 2 and is_changed
