"""Classifies an API's responses (throttled, worth a retry, not ready yet) and operations (a read, a status check)."""

import re

from pipeline.grammar.caching import remembered

_THROTTLES = {
    # The AWS SDK's list.
    "BandwidthLimitExceeded",
    "EC2ThrottledException",
    "PriorRequestNotComplete",
    "ProvisionedThroughputExceededException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "SlowDown",
    "ThrottledException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "TransactionInProgressException",
    # Google's, which may come with a 403, and Azure Storage's, with a 503.
    "RATE_LIMIT_EXCEEDED",
    "rateLimitExceeded",
    "userRateLimitExceeded",
    "ServerBusy",
}
# AWS uses this code both for a rate limit and for a quota that is used up. Only its message tells which.
THROTTLE_OR_QUOTA = "LimitExceededException"

# `DependencyViolation`, `ResourceInUseException`, `IncorrectState`
_NOT_READY = re.compile(r"Busy|Concurren|Conflict|Dependency|InUse|NoSuch|NotEmpty|NotFound|NotReady|Progress|State")
# `GET /teams/*`, `DescribeInstances`
_READ = re.compile(r"GET |HEAD |Describe|Get|List|Head")
# Route 53's `GetChange`, Azure's `GET /locations/*/operationResults/*`, Google's `POST /zones/*/operations/*/wait`.
_STATUS_CHECK = re.compile(
    r"GetChange$|GET .*/(?:async)?operation(?:s|results|statuses|status)/\*(?:/read)?$|POST .*/operations/\*/wait$",
    re.IGNORECASE,
)


def unstarred(error_code: str | None) -> str | None:
    """Restores a throttling code that the provider has masked: `Requ************eded` is `RequestLimitExceeded`.

    The AWS provider of mid-2023 mistakes any long word for a secret key. Other codes are returned as they are.
    """
    if error_code is None or "*" not in error_code:
        return error_code
    pattern = re.escape(error_code).replace(r"\*", ".")
    return next((code for code in sorted(_THROTTLES) if re.fullmatch(pattern, code)), error_code)


def is_throttle(status: int | None, error_code: str | None, names_rate_limit: bool) -> bool:
    """`names_rate_limit` is whether the response's text speaks of a rate limit, as GitHub's 403 does."""
    if status == 429 or error_code in _THROTTLES:
        return True
    return names_rate_limit and (status in (None, 403) or error_code == THROTTLE_OR_QUOTA)


def is_transient(status: int | None) -> bool:
    """Whether clients retry this status by themselves. A status of None means that the connection was lost."""
    return status is None or status == 408 or (status >= 500 and status != 501)


def is_not_ready(status: int | None, error_code: str | None) -> bool:
    """Whether a refusal says that something is missing or in the way, which a client can wait for."""
    return status in (404, 409, 410, 412, 423) or _NOT_READY.search(error_code or "") is not None


@remembered
def is_read(operation: str) -> bool:
    return _READ.match(operation) is not None


@remembered
def is_status_check(operation: str) -> bool:
    """Whether the operation exists only to ask if another has finished."""
    return _STATUS_CHECK.match(operation) is not None
