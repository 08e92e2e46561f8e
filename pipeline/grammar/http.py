"""What an API's answers and operations mean."""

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
THROTTLE_OR_QUOTA = "LimitExceededException"

_NOT_READY = re.compile(r"Busy|Concurren|Conflict|Dependency|InUse|NoSuch|NotEmpty|NotFound|NotReady|Progress|State")
_READ = re.compile(r"GET |HEAD |Describe|Get|List|Head")
_STATUS_CHECK = re.compile(
    r"GetChange$|GET .*/(?:async)?operation(?:s|results|statuses|status)/\*(?:/read)?$|POST .*/operations/\*/wait$",
    re.IGNORECASE,
)


def unstarred(error_code: str | None) -> str | None:
    """AWS's provider of mid-2023 takes a long word for a key, and logs `Requ************eded`. Restores a throttle."""
    if error_code is None or "*" not in error_code:
        return error_code
    pattern = re.escape(error_code).replace(r"\*", ".")
    return next((code for code in sorted(_THROTTLES) if re.fullmatch(pattern, code)), error_code)


def is_throttle(status: int | None, error_code: str | None, names_rate_limit: bool) -> bool:
    if status == 429 or error_code in _THROTTLES:
        return True
    return names_rate_limit and (status in (None, 403) or error_code == THROTTLE_OR_QUOTA)


def is_transient(status: int | None) -> bool:
    """Whether clients retry it by themselves. None is a lost connection."""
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
