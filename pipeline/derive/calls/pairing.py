"""Gives each answer to its request, among the lines that share a key, such as an RPC's id or a logger's name.

  Request:  GET /v1/topics/a
  Request:  GET /v1/topics/b
  Response: 200 OK {"name": "b"}
  Response: 404 Not Found

In many formats a response does not say which request it answers, and requests overlap. So each response is tested
against the open requests by a list of clues: here, the name in its body. If no clue decides, one request is picked so
that the counts stay right, and every value that a wrong pick would falsify is set to null.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from pipeline.derive.calls.attempts import Attempt, HttpAnswer
from pipeline.derive.calls.exchanges import Exchange
from pipeline.scan.traffic.formats import FORMATS
from pipeline.scan.traffic.formats.transports import RETRYABLEHTTP

_MAX_OPEN = 64  # With more requests open, the oldest is left unanswered. This bounds the work for each answer.
# A retry may be logged this many microseconds before or after the end of its sleep.
_EARLY_US, _LATE_US = 50_000, 1_000_000

# The fields of an attempt that come from its request.
_REQUEST_FIELDS = ("service", "operation", "method", "path")

_Clue = tuple[str, Callable[[Attempt], bool]]  # A value of `paired_by`, and the test of whether a request fits.


def pair(plugin: str, exchanges: Sequence[Exchange]) -> list[Attempt]:
    """The attempts that these requests and answers show."""
    # The usual case, where the key is an id: one request and its answer.
    match exchanges:
        case [Attempt() as request, HttpAnswer(implies_retry=False) as answer]:
            request.end(answer, FORMATS[request.request.format].paired_by)
            return [request]
    return _Pairing(plugin, exchanges).attempts


class _Lookahead:
    """What later lines show about each request. It is found by reading the group backwards."""

    def __init__(self, exchanges: Sequence[Exchange]) -> None:
        # Requests that have no answer left for them below. Their number is right, but not always the choice.
        self.surplus: set[Attempt] = set()
        self.named: set[Attempt] = set()  # Requests whose object is named in a later answer's body.
        self.resent: dict[Attempt, Attempt] = {}  # For each request, the next that asks the same thing.
        names: set[str | None] = set()
        later: dict[object, Attempt] = {}
        unclaimed, wake_ups = 0, []
        for item in reversed(exchanges):
            if isinstance(item, HttpAnswer):
                unclaimed += not item.implies_retry
                names.update((item.record.name, item.record.object_id))
                if item.has_failed and (wakes_at := item.wakes_at) is not None and not item.implies_retry:
                    wake_ups.append((wakes_at, item.record.seq))
                continue
            if not unclaimed:
                self.surplus.add(item)
            unclaimed = max(unclaimed - 1, 0)
            if (name := item.name) and name in names:
                self.named.add(item)
                names.remove(name)
            if (subject := item.subject) in later:
                self.resent[item] = later[subject]
            later[subject] = item
        self._wake_ups = sorted(wake_ups)

    def fails_after(self, attempt: Attempt, seq: int) -> bool:
        """Whether the request's real answer is a later failure, and not the answer at record `seq`.

        After a failure the client logs how long it will sleep. If this request is sent again just as such a sleep ends,
        that failure was its answer.
        """
        if (again := self.resent.get(attempt)) is None or again.started_at is None:
            return False
        first = bisect_left(self._wake_ups, (again.started_at - _LATE_US,))
        near = self._wake_ups[first : first + _MAX_OPEN]
        return any(at <= again.started_at + _EARLY_US and seq < failed < again.record.seq for at, failed in near)

    def is_retry_of(self, attempt: Attempt, answer: HttpAnswer) -> bool:
        """Whether the request is sent again after this answer, and just as its sleep ends if that is known."""
        if (again := self.resent.get(attempt)) is None or again.record.seq < answer.record.seq or again.number == 1:
            return False
        wakes_at = answer.wakes_at
        return wakes_at is None or again.started_at is None or -_EARLY_US <= again.started_at - wakes_at <= _LATE_US

    def rank(self, attempt: Attempt, answer: HttpAnswer) -> tuple[bool, bool, int]:
        """A sort key for the requests that no clue tells apart. The lowest gets the answer.

        Prefer a request that is not surplus. Then prefer one that is sent again if the answer calls for a retry, and
        one that is not if it does not. Of several that are sent again, prefer the first to be.
        """
        is_resent = self.is_retry_of(attempt, answer)
        turn = self.resent[attempt].record.seq if is_resent and answer.invites_retry else 0
        return attempt in self.surplus, is_resent != answer.invites_retry, turn


class _Pairing:
    def __init__(self, plugin: str, exchanges: Sequence[Exchange]) -> None:
        self.attempts: list[Attempt] = []
        self._later = _Lookahead(exchanges)
        self._open: list[Attempt] = []
        self._open_surplus = 0  # How many of the open requests will get no answer.
        # For each request that was paired by a guess, all those with which it may have swapped answers.
        self._ambiguous: dict[Attempt, list[Attempt]] = {}
        # And those of its _REQUEST_FIELDS that would be different after a swap.
        self._uncertain_fields: dict[Attempt, set[str]] = {}
        for item in exchanges:
            if isinstance(item, Attempt):
                self._add_request(item)
                self._open_surplus += item in self._later.surplus
            else:
                self._add_answer(plugin, item)
        for group in {id(group): group for group in self._ambiguous.values()}.values():
            _keep_what_is_certain(group, self._uncertain_fields)
        for attempt in self.attempts:
            if attempt.previous and attempt.previous.operation is None:  # It is a retry of an unknown request.
                attempt.operation = attempt.method = attempt.path = None

    def _add_request(self, attempt: Attempt) -> None:
        # These may have got an answer that is not logged: go-retryablehttp logs no successes. And a retry that is
        # only announced may never have been sent.
        if attempt.request.format == RETRYABLEHTTP.name or attempt.previous:
            attempt.outcome = "unknown"
        self.attempts.append(attempt)
        self._open.append(attempt)
        if len(self._open) > _MAX_OPEN:
            del self._open[0]
            self._open_surplus = max(self._open_surplus - 1, 0)

    def _add_answer(self, plugin: str, answer: HttpAnswer) -> None:
        if self._open:
            attempt, paired_by = self._choose(answer)
            self._open.remove(attempt)
            attempt.end(answer, paired_by)
        else:
            self.attempts.append(attempt := Attempt.from_answer(answer, plugin))
        if answer.implies_retry:
            self._add_request(_retry_of(attempt, answer))
        elif len(self._open) <= self._open_surplus:
            # Those still open will get no answer. If they stayed, each would take a later request's, and so on.
            self._open, self._open_surplus = [], 0

    def _choose(self, answer: HttpAnswer) -> tuple[Attempt, str]:
        """The open request that gets the answer, and its `paired_by`. A clue that fits none of them is ignored."""
        fitting = self._open
        paired_by = FORMATS[fitting[0].request.format].paired_by
        if len(fitting) == 1:
            return fitting[0], paired_by
        for clue, fits in self._clues(answer):
            if 0 < len(fewer := list(filter(fits, fitting))) < len(fitting):
                fitting, paired_by = fewer, clue
                if len(fitting) == 1:
                    return fitting[0], paired_by
        self._mark_ambiguous(fitting)
        if all(attempt in self._later.surplus for attempt in fitting):
            return fitting[-1], "order"
        return min(fitting, key=lambda attempt: self._later.rank(attempt, answer)), "order"

    def _clues(self, answer: HttpAnswer) -> Iterator[_Clue]:
        """The strongest first."""
        record, later = answer.record, self._later
        if record.exchange_id:
            yield "id", lambda attempt: attempt.request.exchange_id == record.exchange_id
        if answer.method:
            yield "url", lambda attempt: (attempt.method, attempt.request.target) == (answer.method, answer.target)
        if (took_ms := answer.took_ms) is not None and record.at is not None:
            sent_at = record.at - took_ms * 1000
            nearest = min(self._open, key=lambda attempt: abs((attempt.started_at or 0) - sent_at))
            yield "duration", lambda attempt: attempt is nearest
        if names := {record.name, record.object_id} - {None}:
            yield "name", lambda attempt: attempt.name in names
        if answer.invites_retry and not answer.implies_retry:
            yield "retry", lambda attempt: later.is_retry_of(attempt, answer)
        else:
            yield "elimination", lambda attempt: not later.fails_after(attempt, record.seq)
        yield "elimination", lambda attempt: attempt not in later.named
        # "Created" and "No Content" do not answer a read.
        if answer.status in (201, 204):
            yield "elimination", lambda attempt: attempt.method != "GET"

    def _mark_ambiguous(self, attempts: Sequence[Attempt]) -> None:
        """Notes that any of these requests may be the answer's, and merges the ambiguous groups that they are in."""
        fields = {name for name in _REQUEST_FIELDS if len(set(map(attrgetter(name), attempts))) > 1}
        fields.update(*(self._uncertain_fields.get(attempt, ()) for attempt in attempts))
        self._uncertain_fields.update(dict.fromkeys(attempts, fields))
        group = max((self._ambiguous.get(attempt, []) for attempt in attempts), key=len)
        for attempt in attempts:
            if (own := self._ambiguous.get(attempt, [attempt])) is not group:
                group += own
                self._ambiguous.update(dict.fromkeys(own, group))


def _retry_of(attempt: Attempt, answer: HttpAnswer) -> Attempt:
    """The attempt that follows `retrying in 3s`, and has no request line. It starts when the sleep ends."""
    retry = Attempt(attempt.request, attempt.plugin)
    retry.record, retry.started_at = answer.record, answer.wakes_at
    retry.number, retry.previous = None, attempt
    return retry


def _keep_what_is_certain(group: Sequence[Attempt], uncertain_fields: dict[Attempt, set[str]]) -> None:
    """Sets to null whatever would be wrong if the requests of an ambiguous group had swapped answers.

    If all got the same result, a swap changes only the durations. Otherwise a row cannot keep both its request and its
    result. A success among different operations keeps its request and loses its status. Every other row keeps its
    status, since failures must be counted, and loses the request's fields that are in doubt.
    """
    has_one_result = len({(attempt.status, attempt.error_code, attempt.outcome) for attempt in group}) == 1
    are_all_answered = all(attempt.outcome == "answered" for attempt in group)
    for attempt in group:
        is_one_operation = "operation" not in uncertain_fields[attempt]
        attempt.paired_by = "order" if is_one_operation and attempt.answer else None
        if has_one_result:
            continue
        if is_one_operation or attempt.answer is None or attempt.answer.has_failed:
            for name in uncertain_fields[attempt]:
                setattr(attempt, name, None)
        else:
            attempt.status, attempt.outcome = None, "answered" if are_all_answered else "unknown"
