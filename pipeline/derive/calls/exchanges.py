"""Sorts a run's traffic into the requests and answers that may belong together.

Clients are layered, so one attempt may be logged twice: by a retrying client, and by the dumps above or below it.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

from pipeline.derive.calls.attempts import Answer, Attempt
from pipeline.derive.calls.rpcs import Call
from pipeline.grammar.binaries import read_binary
from pipeline.grammar.durations import go_duration_ms
from pipeline.grammar.endpoints import is_registry
from pipeline.runs.run import Run
from pipeline.scan.envelopes import CORE
from pipeline.scan.traffic.formats.transports import HTTP_DUMPS, RETRYABLEHTTP
from pipeline.scan.traffic.model import Kind, Traffic

BACKEND = "backend"

Exchange = Attempt | Answer
_Url = tuple[str | None, str | None]  # Method and target.
_RECENT = 64  # How many failures back a line that comments on one may reach.
_AT_ONCE = 1_500_000  # And how long after it, allowing for a clock of whole seconds.


def read_exchanges(run: Run, rpcs: Mapping[str | None, Call]) -> Iterable[tuple[str, list[Exchange]]]:
    """For each plugin and each value of a format's key, the requests and answers in the order of their lines."""
    by_plugin: dict[str, list[Traffic]] = defaultdict(list)
    # Core's own process holds the backends, and under `go test` the provider instead.
    in_process = "provider" if "sdk.helper_resource" in run.span.processes else BACKEND
    for record in run.of(Traffic):
        plugin = _plugin_of(record, rpcs) or in_process
        if _is_api_call(record, plugin):
            by_plugin[plugin].append(record)
    for plugin, records in by_plugin.items():
        client = _Client(plugin, _without_second_dumps(records))
        yield from ((plugin, exchanges) for exchanges in client.by_key.values())


def _plugin_of(record: Traffic, rpcs: Mapping[str | None, Call]) -> str | None:
    if binary := read_binary(record.process or ""):
        return binary.name
    if (rpc := rpcs.get(record.request_id)) and rpc.plugin:
        return rpc.plugin
    client = record.client
    return client and (BACKEND if client.startswith(BACKEND) else client.removesuffix("-provider"))


def _is_api_call(record: Traffic, plugin: str) -> bool:
    if record.format == RETRYABLEHTTP.name:
        # Core installs providers and modules through the same client, and other programs log `request failed` too.
        is_install = record.process == CORE and is_registry((record.target or "").partition("?")[0])
        return record.host is not None and not is_install
    if record.format == HTTP_DUMPS.name:  # Core only quotes dumps, from errors and from provisioners' output.
        return plugin != BACKEND and (record.method or record.status) is not None
    if record.kind == Kind.EXCHANGE:
        return record.status is not None
    return record.kind not in (Kind.WAIT, Kind.STEP)


def _without_second_dumps(records: Sequence[Traffic]) -> Sequence[Traffic]:
    """Leaves out dumps that only their look shows, if they repeat calls in a known format or are all responses.

    An API's client may dump what the SDK's transport dumps too, and an error may quote a response.
    """
    known = [record for record in records if record.format != HTTP_DUMPS.name]
    if len(known) == len(records):
        return records
    asked = {_asked(record) for record in records if record.format == HTTP_DUMPS.name and record.method}
    return records if asked and asked.isdisjoint(_asked(one) for one in known if one.kind == Kind.REQUEST) else known


def _asked(request: Traffic) -> tuple[str | None, ...]:
    return request.method, request.target, request.payload


class _Client:
    def __init__(self, plugin: str, records: Sequence[Traffic]) -> None:
        self.by_key: dict[str, list[Exchange]] = defaultdict(list)
        self._plugin = plugin
        self._failures: deque[Answer] = deque(maxlen=_RECENT)
        self._judged: set[Answer] = set()
        self._resent: dict[str, deque[int | None]] = defaultdict(deque)
        self._held: dict[_Url, float | None] = {}
        self._keys: dict[_Url, str] = {}  # Under which each URL's last request is filed.
        self._open: dict[str, Attempt] = {}  # The last request under each key, until a response has that key.
        self._last_responses = {record.key: record for record in records if record.kind == Kind.RESPONSE}
        self._asleep_until: dict[str, int] = {}
        self._wakes_at = 0  # From the last sleep that named no request.
        self._counts_retries = {record.format for record in records if record.kind == Kind.RESEND}
        self._dumps = {record.format for record in records if record.kind == Kind.RESPONSE}
        records, self._dumps_each_attempt = _without_twins(records)
        for record in records:
            self._HANDLERS[record.kind](self, record)

    def _request(self, record: Traffic) -> None:
        if record.status and record.format == HTTP_DUMPS.name:
            self._exchange(record)
            return
        attempt, url = Attempt.of(record, self._plugin), (record.method, record.target)
        if record.format in self._counts_retries:
            resent = self._resent.get(record.key)
            attempt.number = (resent.popleft() or 0) + 1 if resent else 1
        if url in self._held:
            attempt.backoff_ms, attempt.was_held = self._held.pop(url), True
        if record.at is not None and record.at < self._wakes_at:
            attempt.was_queued = self._is_answered_after_sleep(record.key)
        self._keys[url], self._open[record.key] = record.key, attempt
        self.by_key[record.key].append(attempt)

    def _exchange(self, record: Traffic) -> None:
        self._file(Answer.of(record), f"line {record.seq}")  # A key of its own, as it answers no other request.

    def _key_of(self, record: Traffic) -> str:
        """A retrying client's line belongs with the dump of its call."""
        return self._keys.get((record.method, record.target), record.key) if record.target else record.key

    def _response(self, record: Traffic) -> None:
        self._open.pop(record.key, None)
        self._file(Answer.of(record), record.key)

    def _lost(self, record: Traffic) -> None:
        self._open.pop(key := self._key_of(record), None)
        self._file(Answer.of(record), key)

    def _given_up(self, record: Traffic) -> None:
        if record.key in self._open:
            self._lost(record)

    def _file(self, answer: Answer, key: str) -> None:
        self.by_key[key].append(answer)
        if answer.has_failed:
            self._failures.append(answer)

    def _retry(self, record: Traffic) -> None:
        url = record.method, record.target
        key = self._key_of(record)
        has_dumps = self._dumps_each_attempt and key != record.key
        if record.target is None and key not in self.by_key:
            key = self._key_of_sleeper(record) or key
        logged = (a for a in self._unslept(record) if a.status == record.status and a.target in (None, record.target))
        answer = next(logged, None) if record.target and (has_dumps or record.status is None) else None
        if answer is None:
            self._file(answer := Answer.of(record), key)
        answer.method, answer.target = url
        answer.sleep_ms, answer.implies_retry = go_duration_ms(record.sleep), not has_dumps

    def _key_of_sleeper(self, record: Traffic) -> str | None:
        """For a retry line that names no request, among requests that each have a key.

        GitHub's provider sends one request at a time, but logs each before it queues. So of those that are not
        answered during the sleep, the oldest is the one that was refused, and the others wait behind it.
        """
        now = record.at or 0
        self._wakes_at = now + int((go_duration_ms(record.sleep) or 0) * 1000) - _AT_ONCE
        awake = [key for key in self._open if self._asleep_until.get(key, 0) <= now]
        keys = [key for key in awake if self._is_answered_after_sleep(key)]
        keys = keys or [key for key in awake if key not in self._last_responses]  # The log may end during the sleep.
        if not keys:
            return None
        for key in keys[1:]:
            self._open[key].was_queued = True
        self._asleep_until[keys[0]] = self._wakes_at
        return keys[0]

    def _is_answered_after_sleep(self, key: str) -> bool:
        return key in self._last_responses and (self._last_responses[key].at or 0) >= self._wakes_at

    def _sleep(self, record: Traffic) -> None:
        recent = self._unslept(record)
        if answer := next((answer for answer in recent if answer.invites_retry), recent[-1] if recent else None):
            answer.sleep_ms = go_duration_ms(record.sleep)

    def _unslept(self, record: Traffic) -> list[Answer]:
        since = (record.at or 0) - _AT_ONCE
        return [answer for answer in self._failures if answer.sleep_ms is None and (answer.record.at or 0) >= since]

    def _error_code(self, record: Traffic) -> None:
        late = Answer.of(record)
        fitting = [answer for answer in self._unslept(record) if answer.status and answer not in self._judged]
        if record.operation is None:  # A body, which is its response's unless another has failed too.
            fitting = [answer for answer in fitting if answer.error_code is None]
            fitting = fitting if len(fitting) == 1 else []
        else:
            fitting = [a for a in fitting if a.record.key == record.key and late.status in (None, a.status)]
            fitting.sort(key=lambda answer: answer.error_code != late.error_code)
            self._judged.update(fitting[:1])
        if fitting:
            fitting[0].error_code = late.error_code
            fitting[0].names_rate_limit |= late.names_rate_limit
        elif record.operation and record.format not in self._dumps:  # As in the lines that someone searched a log for.
            self.by_key[record.key].append(late)

    def _resend(self, record: Traffic) -> None:
        self._resent[record.key].append(record.attempt)

    def _hold(self, record: Traffic) -> None:
        self._held[record.method, record.target] = go_duration_ms(record.sleep)

    _HANDLERS = {  # noqa: RUF012
        Kind.REQUEST.value: _request,
        Kind.START.value: _request,
        Kind.RESPONSE.value: _response,
        Kind.LOST.value: _lost,
        Kind.GIVEN_UP.value: _given_up,
        Kind.EXCHANGE.value: _exchange,
        Kind.RETRY.value: _retry,
        Kind.SLEEP.value: _sleep,
        Kind.ERROR_CODE.value: _error_code,
        Kind.RESEND.value: _resend,
        Kind.HELD.value: _hold,
    }


def _without_twins(records: Sequence[Traffic]) -> tuple[Sequence[Traffic], bool]:
    """Leaves out the start line of each call that is also dumped. If that comes first, so is each of its attempts.

    A client that dumps its calls leaves out those that sign in, and their start lines tell nothing unless they fail.
    """
    if not any(record.kind == Kind.START for record in records):
        return records, False
    single: dict[_Url, deque[Traffic]] = defaultdict(deque)
    twins, leader = set(), None
    for record in records:
        if record.kind in (Kind.REQUEST, Kind.START):
            earlier = single[record.method, record.target]
            if earlier and earlier[0].kind != record.kind:
                twin = earlier.popleft()
                leader = leader or twin.kind
                twins.add(twin if twin.kind == Kind.START else record)
            elif leader in (None, record.kind):
                earlier.append(record)
    if any(record.kind == Kind.REQUEST for record in records):
        failing = {record.key for record in records if record.kind in (Kind.RETRY, Kind.LOST)}
        twins |= {record for record in records if record.kind == Kind.START and record.key not in failing}
    return [record for record in records if record not in twins], leader == Kind.START
