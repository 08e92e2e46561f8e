"""Groups a run's HTTP traffic into the requests and answers that may belong together.

Each format has a key: the fields that a response shares with its request, such as the URL. Lines with one key form a
group, and pairing.py then pairs them within it.

HTTP clients are layered, so one attempt may be logged twice. Here the first line is a dump, which prints the whole
request, and the others are from the retrying client (go-retryablehttp) that sends it:

  AzureRM Request: PUT /subscriptions/s/resourcegroups/web HTTP/1.1
  PUT https://arm/subscriptions/s/resourcegroups/web
  PUT https://arm/subscriptions/s/resourcegroups/web (status: 429): retrying in 3s (9 left)

The second line, a "start line", is dropped as a duplicate. The third is put in the dump's group.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

from pipeline.derive.calls.attempts import Attempt, HttpAnswer
from pipeline.derive.calls.rpcs import Call
from pipeline.grammar.binaries import read_binary
from pipeline.grammar.durations import go_duration_ms
from pipeline.grammar.endpoints import is_registry
from pipeline.runs.run import Run
from pipeline.scan.envelopes import CORE
from pipeline.scan.traffic.formats.transports import HTTP_DUMPS, RETRYABLEHTTP
from pipeline.scan.traffic.model import Kind, Traffic

BACKEND = "backend"

Exchange = Attempt | HttpAnswer
_Url = tuple[str | None, str | None]  # Method and target.
# A line such as `sleeping for 2s` is about an earlier failure, which it does not name. That failure is looked for
# among this many, and within this many microseconds, which allows for a clock of whole seconds.
_MAX_RECENT_FAILURES = 64
_JUST_BEFORE_US = 1_500_000


def read_exchanges(run: Run, rpcs: Mapping[str | None, Call]) -> Iterable[tuple[str, list[Exchange]]]:
    """For each plugin and each value of a format's key, the requests and answers in the order of their lines."""
    by_plugin: dict[str, list[Traffic]] = defaultdict(list)
    # Traffic in Terraform's own process is a backend's. In an acceptance test that process is the provider itself.
    in_process = "provider" if "sdk.helper_resource" in run.span.processes else BACKEND
    for record in run.of(Traffic):
        plugin = _plugin_of(record, rpcs) or in_process
        if _is_api_call(record, plugin):
            by_plugin[plugin].append(record)
    for plugin, records in by_plugin.items():
        groups = _Groups(plugin, _without_second_dumps(records))
        yield from ((plugin, exchanges) for exchanges in groups.by_key.values())


def _plugin_of(record: Traffic, rpcs: Mapping[str | None, Call]) -> str | None:
    if binary := read_binary(record.process or ""):
        return binary.name
    if (rpc := rpcs.get(record.request_id)) and rpc.plugin:
        return rpc.plugin
    client = record.client
    return client and (BACKEND if client.startswith(BACKEND) else client.removesuffix("-provider"))


def _is_api_call(record: Traffic, plugin: str) -> bool:
    if record.format == RETRYABLEHTTP.name:
        # Terraform downloads providers and modules with the same client, and those are no API calls. A line with no
        # host is some other program's `request failed`.
        is_install = record.process == CORE and is_registry((record.target or "").partition("?")[0])
        return record.host is not None and not is_install
    if record.format == HTTP_DUMPS.name:  # Terraform makes no dumps. It only quotes them, in errors or output.
        return plugin != BACKEND and (record.method or record.status) is not None
    if record.kind == Kind.EXCHANGE:
        return record.status is not None
    return record.kind not in (Kind.WAIT, Kind.STEP)


def _without_second_dumps(records: Sequence[Traffic]) -> Sequence[Traffic]:
    """Drops a plugin's `http_dumps`, the catch-all format for any text that looks like HTTP, if they add nothing.

    That is so if they repeat a request that a known format has, as when an API's client and the SDK's transport both
    dump it. It is also so if they are all responses, which an error only quotes.
    """
    known = [record for record in records if record.format != HTTP_DUMPS.name]
    asked = {_request_content(record) for record in records if record.format == HTTP_DUMPS.name and record.method}
    asked_in_known = (_request_content(record) for record in known if record.kind == Kind.REQUEST)
    return records if asked and asked.isdisjoint(asked_in_known) else known


def _request_content(request: Traffic) -> tuple[str | None, ...]:
    return request.method, request.target, request.payload


class _Groups:
    """Reads one plugin's traffic, line by line, into `by_key`. Each kind of line has a method: see _HANDLERS."""

    def __init__(self, plugin: str, records: Sequence[Traffic]) -> None:
        self.by_key: dict[str, list[Exchange]] = defaultdict(list)
        self._plugin = plugin
        self._failures: deque[HttpAnswer] = deque(maxlen=_MAX_RECENT_FAILURES)
        self._has_late_code: set[HttpAnswer] = set()  # Failures that a later line has given their error code.
        self._resent: dict[str, deque[int | None]] = defaultdict(deque)  # By key, the numbers of announced retries.
        self._held: dict[_Url, float | None] = {}  # How long the rate limiter delayed the next request to each URL.
        self._keys: dict[_Url, str] = {}  # The key of the last request to each URL.
        self._open: dict[str, Attempt] = {}  # The last request with each key, until a response has that key.
        self._last_responses = {record.key: record for record in records if record.kind == Kind.RESPONSE}
        self._asleep_until: dict[str, int] = {}  # By key. This and the next are for _key_of_sleeper.
        self._wakes_at = 0  # When the last sleep that named no request ends.
        self._formats_with_resends = {record.format for record in records if record.kind == Kind.RESEND}
        self._formats_with_responses = {record.format for record in records if record.kind == Kind.RESPONSE}
        records, self._dumps_each_attempt = _without_dumped_starts(records)
        for record in records:
            self._HANDLERS[record.kind](self, record)

    def _request(self, record: Traffic) -> None:
        # This dump has the response in it too.
        if record.status and record.format == HTTP_DUMPS.name:
            self._exchange(record)
            return
        attempt, url = Attempt(record, self._plugin), (record.method, record.target)
        # The client announces each retry (`Retrying Request iam/CreateRole, attempt 1`), so any other is a first try.
        if record.format in self._formats_with_resends:
            resent = self._resent.get(record.key)
            attempt.number = (resent.popleft() or 0) + 1 if resent else 1
        if url in self._held:
            attempt.backoff_ms, attempt.was_held = self._held.pop(url), True
        if record.at is not None and record.at < self._wakes_at:
            attempt.was_queued = self._is_answered_after_sleep(record.key)
        self._keys[url], self._open[record.key] = record.key, attempt
        self.by_key[record.key].append(attempt)

    def _exchange(self, record: Traffic) -> None:
        """A request and its response in one record. It gets a key of its own, since it answers no other request."""
        self._add_answer(HttpAnswer(record), f"line {record.seq}")

    def _key_of(self, record: Traffic) -> str:
        """The key of the last request to the same URL, so that a retrying client's line joins the dump of its call."""
        return self._keys.get((record.method, record.target), record.key) if record.target else record.key

    def _response(self, record: Traffic) -> None:
        self._open.pop(record.key, None)
        self._add_answer(HttpAnswer(record), record.key)

    def _lost(self, record: Traffic) -> None:
        self._open.pop(key := self._key_of(record), None)
        self._add_answer(HttpAnswer(record), key)

    def _given_up(self, record: Traffic) -> None:
        """`max retry attempts exhausted`. It is the answer only if the last attempt has no response."""
        if record.key in self._open:
            self._lost(record)

    def _add_answer(self, answer: HttpAnswer, key: str) -> None:
        self.by_key[key].append(answer)
        if answer.has_failed:
            self._failures.append(answer)

    def _retry(self, record: Traffic) -> None:
        """`PUT https://acme.example/a (status: 429): retrying in 3s`: an attempt failed, and another will follow.

        If the failure is logged already, by a dump or a `request failed` line, this only adds the sleep to it.
        Otherwise this line is the answer. Unless each attempt is dumped, it is also all that shows the next attempt.
        """
        url = record.method, record.target
        key = self._key_of(record)
        has_dumps = self._dumps_each_attempt and key != record.key
        if record.target is None and key not in self.by_key:
            key = self._key_of_sleeper(record) or key
        logged = (
            a for a in self._recent_failures(record) if a.status == record.status and a.target in (None, record.target)
        )
        answer = next(logged, None) if record.target and (has_dumps or record.status is None) else None
        if answer is None:
            self._add_answer(answer := HttpAnswer(record), key)
        answer.method, answer.target = url
        answer.sleep_ms, answer.implies_retry = go_duration_ms(record.sleep), not has_dumps

    def _key_of_sleeper(self, record: Traffic) -> str | None:
        """Finds the request that `Rate limit 5000 reached, sleeping for 4s` is about, when each has a key of its own.

        GitHub's provider sends one request at a time, but logs each one before it joins the queue. So of the open
        requests that are not answered during the sleep, the oldest is the one that was refused, and the others wait
        behind it.
        """
        now = record.at or 0
        self._wakes_at = now + int((go_duration_ms(record.sleep) or 0) * 1000) - _JUST_BEFORE_US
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
        """`Retry Transport: Waiting 500ms before trying request again`. It goes to the oldest failure worth a retry."""
        recent = self._recent_failures(record)
        if answer := next((answer for answer in recent if answer.invites_retry), recent[-1] if recent else None):
            answer.sleep_ms = go_duration_ms(record.sleep)

    def _recent_failures(self, record: Traffic) -> list[HttpAnswer]:
        """The failures just before this line that have no sleep yet, oldest first."""
        since = (record.at or 0) - _JUST_BEFORE_US
        return [answer for answer in self._failures if answer.sleep_ms is None and (answer.record.at or 0) >= since]

    def _error_code(self, record: Traffic) -> None:
        """Adds an error code that is logged after its response.

        [aws-sdk-go] DEBUG: Validate Response iam/CreateRole failed, attempt 0/25, error Throttling: Slow
        [aws-sdk-go] <Response><Errors><Error><Code>RequestLimitExceeded</Code>...
        """
        late = HttpAnswer(record)
        fitting = [
            answer for answer in self._recent_failures(record) if answer.status and answer not in self._has_late_code
        ]
        if record.operation is None:  # A bare body. It could be any response's, so it counts only if just one fits.
            fitting = [answer for answer in fitting if answer.error_code is None]
            fitting = fitting if len(fitting) == 1 else []
        else:
            fitting = [a for a in fitting if a.record.key == record.key and late.status in (None, a.status)]
            fitting.sort(key=lambda answer: answer.error_code != late.error_code)
            self._has_late_code.update(fitting[:1])
        if fitting:
            fitting[0].error_code = late.error_code
            fitting[0].names_rate_limit |= late.names_rate_limit
        elif record.operation and record.format not in self._formats_with_responses:
            # The log has no responses, as when someone pastes only the lines that grep found. So this is the answer.
            self.by_key[record.key].append(late)

    def _resend(self, record: Traffic) -> None:
        self._resent[record.key].append(record.attempt)

    def _hold(self, record: Traffic) -> None:
        """`Waited for 1.5s due to client-side throttling, request: GET:https://k8s/version`"""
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


def _without_dumped_starts(records: Sequence[Traffic]) -> tuple[Sequence[Traffic], bool]:
    """Drops the start line of each call that is also dumped. Also returns whether each attempt has its own dump.

    The order shows how the clients are layered. If the start line comes first, the dump is made below the retrying
    client, and so once for each attempt. If the dump comes first, one dump covers all the attempts.
    """
    if not any(record.kind == Kind.START for record in records):
        return records, False
    unmatched: dict[_Url, deque[Traffic]] = defaultdict(deque)
    dropped, first_kind = set(), None
    for record in records:
        if record.kind in (Kind.REQUEST, Kind.START):
            earlier = unmatched[record.method, record.target]
            if earlier and earlier[0].kind != record.kind:
                other = earlier.popleft()
                first_kind = first_kind or other.kind
                dropped.add(other if other.kind == Kind.START else record)
            elif first_kind in (None, record.kind):
                earlier.append(record)
    # A provider that dumps its calls does not dump those that sign in. Their start lines matter only if they fail.
    if any(record.kind == Kind.REQUEST for record in records):
        failing = {record.key for record in records if record.kind in (Kind.RETRY, Kind.LOST)}
        dropped |= {record for record in records if record.kind == Kind.START and record.key not in failing}
    return [record for record in records if record not in dropped], first_kind == Kind.START
