"""One HTTP request and its answer. pairing.py and repeats.py fill in the fields that the request's line lacks."""

from pipeline.derive.walks.model import milliseconds
from pipeline.grammar.durations import go_duration_ms
from pipeline.grammar.endpoints import aws_service, read_endpoint
from pipeline.grammar.http import THROTTLE_OR_QUOTA, is_throttle, is_transient, unstarred
from pipeline.scan.traffic.model import Kind, Traffic

_LOSSES = (Kind.LOST, Kind.GIVEN_UP, Kind.RETRY)


class HttpAnswer:
    """A response, or a line that reports a failed request. Later lines may add its error code and the sleep."""

    def __init__(self, record: Traffic) -> None:
        self.record = record
        self.status, self.method, self.target = record.status, record.method, record.target
        # A response with no status was only cut short in the log. Any other kind of line with none is a failure.
        self.has_failed = record.kind != Kind.RESPONSE if record.status is None else record.status >= 400
        self.error_code = unstarred(record.error_code) if self.has_failed else None
        self.names_rate_limit = self.has_failed and record.names_rate_limit  # Its text speaks of a rate limit.
        self.sleep_ms: float | None = None  # How long the client says that it sleeps before it retries.
        self.implies_retry = False  # A retry follows that has no request line of its own, so this line stands for it.

    @property
    def is_throttle(self) -> bool:
        return is_throttle(self.status, self.error_code, self.names_rate_limit)

    @property
    def invites_retry(self) -> bool:
        """Whether a client would send the request again by itself."""
        is_limit = self.is_throttle or self.error_code == THROTTLE_OR_QUOTA
        return self.has_failed and (self.sleep_ms is not None or is_transient(self.status) or is_limit)

    @property
    def wakes_at(self) -> int | None:
        """When the retry is due, by the sleep that the client logs or else by the server's Retry-After."""
        record = self.record
        sleep_ms = record.retry_after and record.retry_after * 1000 if self.sleep_ms is None else self.sleep_ms
        return None if sleep_ms is None or record.at is None else record.at + int(sleep_ms * 1000)

    @property
    def took_ms(self) -> float | None:
        return go_duration_ms(self.record.took) if self.record.took else self.record.took_ms


class Attempt:
    def __init__(self, record: Traffic, plugin: str) -> None:
        path = record.target and record.target.partition("?")[0]
        service, operation = record.service and aws_service(record.service), record.operation
        if operation is None and path is not None:
            service, template = read_endpoint(record.host or "", path, plugin)
            operation = f"{record.method} {template}" if record.method else None

        # The line that shows it: its request, else the retry line that announces it, else its response.
        self.record = record
        # The line that has its URL. A retry with no request line of its own has the first attempt's.
        self.request = record
        self.plugin = plugin
        self.service = service or plugin
        self.operation = operation
        self.method = record.method
        self.path = path
        self.started_at = record.at
        made_for = record.request_id or record.backend_id
        # Equal for requests that ask the same thing: retries and polls.
        self.subject = plugin, made_for, operation, record.target, record.name, record.payload
        self.number = record.attempt  # 1 for the first attempt of a call.
        self.previous: Attempt | None = None  # The attempt that this one retries.
        self.backoff_ms: float | None = None
        self.was_held = False  # The client's own rate limiter delayed it.
        self.was_queued = False  # It waited behind another request's sleep for an unknown time, so it has no duration.
        self.answer: HttpAnswer | None = None
        self.paired_by: str | None = None
        self.outcome = "unanswered"
        self.status: int | None = None
        self.error_code: str | None = None
        self.is_throttled = False
        self.is_retried = False
        self.poll_no: int | None = None
        self.poll_ms: float | None = None

    @classmethod
    def from_answer(cls, answer: HttpAnswer, plugin: str) -> "Attempt":
        """The attempt that an answer shows, when its request is not in the log."""
        attempt, at, took_ms = cls(answer.record, plugin), answer.record.at, answer.took_ms
        attempt.started_at = None if at is None or took_ms is None else at - int(took_ms * 1000)
        attempt.end(answer, "response")
        return attempt

    @property
    def name(self) -> str | None:
        """The name of the object that the request is about, which its response's body is likely to repeat."""
        return self.request.name or (self.path and self.path.rpartition("/")[2].partition(":")[0])

    @property
    def ended_at(self) -> int | None:
        return self.answer.record.own_time if self.answer and self.paired_by else None

    @property
    def duration_ms(self) -> float | None:
        if self.answer is None or self.paired_by is None or self.was_queued:
            return None
        took_ms = self.answer.took_ms
        return milliseconds(self.started_at, self.ended_at) if took_ms is None else took_ms

    def end(self, answer: HttpAnswer, paired_by: str | None) -> None:
        self.answer, self.paired_by, self.status, self.error_code = answer, paired_by, answer.status, answer.error_code
        self.is_throttled = answer.has_failed and answer.is_throttle
        is_lost = answer.status is None and not self.is_throttled and answer.record.kind in _LOSSES
        self.outcome = "lost" if is_lost else "answered"
