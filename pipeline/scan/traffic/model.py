"""How a format of HTTP traffic is declared, and the one event that all formats give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

from pipeline.scan.events import Event


class Kind(StrEnum):
    REQUEST = auto()
    RESPONSE = auto()
    LOST = auto()  # The request failed with no response.
    GIVEN_UP = auto()  # The client stops trying. The last attempt is lost, unless its response is logged.
    EXCHANGE = auto()  # A request and its response in one record.
    ERROR_CODE = auto()  # Gives the error code of a response that is already logged.
    START = auto()  # A retrying client begins a call. A dump of the request may be logged as well.
    RETRY = auto()  # An attempt failed, and another follows after a sleep. There may be no dump of either.
    SLEEP = auto()  # The response just above will be retried after this long.
    RESEND = auto()  # The next request with this key is a retry.
    HELD = auto()  # The client's own rate limiter delayed the next request to this URL.
    WAIT = auto()  # The plugin SDK sleeps, and then repeats some call.
    STEP = auto()  # An acceptance test begins another step, or another Terraform command.
    END = auto()  # Closes a dump.
    MENTION = auto()  # Any other record that carries an RPC's id.


class Traffic(Event):
    """One record about an HTTP exchange, with what the lines of its dump add. `at` is the plugin's time, if given."""

    kind: str
    format: str
    key: str  # The same for a request and its response.
    client: str | None  # The logger, or the name that the wording gives.
    service: str | None
    operation: str | None
    method: str | None
    host: str | None
    target: str | None  # The path and the query.
    status: int | None
    error_code: str | None
    names_rate_limit: bool
    attempt: int | None
    took_ms: int | None
    took: str | None  # This and `sleep` are as Go prints a duration: `1.5s`.
    sleep: str | None
    retry_after: int | None  # Seconds.
    location: str | None  # Where to ask whether the operation has finished.
    name: str | None  # The first `"name"` in the body. `object_id` is its first `"id"`.
    object_id: str | None
    payload: str | None  # The start of a request's body, if the URL does not say what is asked: `Action=GetRole&...`.
    exchange_id: str | None  # Shared by one request and its response.
    invocation_id: str | None  # Shared by a request and its retries.
    request_id: str | None  # The `tf_req_id` of the RPC that made the request.
    backend_id: str | None  # The `tf_backend.req_id` of the backend operation that made it.


class UnknownRequest(Event):
    """A process's first line that looks like an HTTP request, and that no format reads."""


@dataclass(frozen=True)
class Wording:
    kind: Kind
    pattern: str  # Matched after the time and level. Groups are named after Traffic's fields, or `url`.
    fields: Mapping[str, str] = field(default_factory=dict)  # For a field of Traffic, the hclog key that fills it.
    searches: Sequence[str] = ()  # Patterns with more groups, for a body that is on the same line.


# What a sample must give for each attempt: operation, status, error code, attempt, duration and back-off in ms.
Expected = tuple[str, int | None, str | None, int | None, float | None, float | None]


@dataclass(frozen=True)
class Format:
    name: str
    key: tuple[str, ...]  # The fields that a response shares with its request.
    paired_by: str  # The value of `api_calls.paired_by` for a pair that `key` found.
    wordings: Sequence[Wording]
    # Short logs that are run as tests. A record starts with its time in seconds, and its further lines are indented.
    samples: Mapping[str, Sequence[Expected]]
