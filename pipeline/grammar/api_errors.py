"""What an error's text says about the API call behind it, in the words of the clouds' client libraries.

operation error EC2: RunInstances, https response error StatusCode: 403, RequestID: 1, api error Unauthorized: ...
compute.DisksClient#CreateOrUpdate: Failure sending request: StatusCode=409 -- Original Error: Code="Conflict" ...
googleapi: Error 403: Required 'compute.disks.create' permission for 'projects/a', forbidden
"""

import re
from collections.abc import Iterable
from typing import NamedTuple


class ApiError(NamedTuple):
    call: str | None  # `EC2: RunInstances`
    status: int | None
    code: str | None  # The API's own name for the failure: `AccessDenied`.
    denied_action: str | None  # The permission that was missing: `compute.disks.create`.


# An error code: `AccessDenied`, `InvalidGroup.NotFound`.
_NAME = r"[A-Z][A-Za-z0-9]+(?:[._-][A-Za-z][A-Za-z0-9]*)*"
_STATUS_WORDS = (
    "Bad Request|Unauthorized|Payment Required|Forbidden|Not Found|Method Not Allowed|Conflict|Gone|Precondition Failed"
    "|Unprocessable|Too Many Requests|Internal Server Error|Not Implemented|Bad Gateway|Service "
    "Unavailable|Gateway Time"
)
# In each of the four lists below, the first pattern that is found wins, and its one group is the value.
_CALLS = (
    # AWS: `operation error EC2: RunInstances,`
    r"operation error ([\w -]+: \w+),",
    # Azure: `compute.DisksClient#CreateOrUpdate`
    r"\b([a-z][\w.]*Client#\w+)",
    # `POST https://api.example.com/v1/teams: 422`
    r"\b((?:GET|PUT|POST|PATCH|DELETE|HEAD):? \"?(?:https?://|/)[^\s\"?\]]*[^\s\"?:,\]])",
    # Go's HTTP client: `Get "https://api.example.com/v1/teams": EOF`
    r'\b((?:Get|Put|Post|Patch|Delete|Head) "?https?://[^\s"?]*[^\s"?:])',
    # Azure: `performing CreateOrUpdate`
    r"(?:performing|polling after|calling the) ([A-Z][a-z]+\w*)\b",
)
_STATUSES = (
    # `StatusCode: 403`, `StatusCode=409`, `googleapi: Error 403`, `HTTP 502`, `but got 404`
    r"(?i)(?:status[ _]?(?:code)?|http(?:/[\d.]+)?(?: (?:error|code|status|response))?|response(?: code)?"
    r"|googleapi: error"
    r"|api error|returned|responded with|but got|error code)\"?:? ?[=:]? ?[\"(\[]?([45]\d\d)\b",
    # Oracle Cloud: `404-NotAuthorizedOrNotFound`
    r"(?:^|Error: )([45]\d\d)-[A-Z]",
    # `404 Not Found`
    rf"\b([45]\d\d):? \(?(?:{_STATUS_WORDS})",
    # `POST https://api.example.com/v1/teams: 422`
    r"\b(?:GET|PUT|POST|PATCH|DELETE) \S+: ([45]\d\d)\b",
    # Vault and Consul: `Code: 403. Errors:`
    r"\b[Cc]ode\"?: ?([45]\d\d)\b",
    # Clients made with go-swagger: `[GET /teams/{id}][404] getTeamNotFound`
    r"\]\[([45]\d\d)\] ",
)
_CODES = (
    # AWS SDK v2: `api error AccessDenied: `
    rf"api error ({_NAME}):",
    # AWS SDK v2: `RequestID: 1a2b, NoSuchEntity: `
    rf"(?:Request|Host)ID: [^\s,]*, ({_NAME}):",
    # Azure's sign-in: `AADSTS700016`
    r"\b(AADSTS\d+)\b",
    # Azure: `with error: ResourceGroupNotFound: `
    rf"with error: ({_NAME}):",
    # `Code="Conflict"`, `"errorCode": "NOT_FOUND"`. Not the gRPC code of a broken connection to a plugin.
    rf"(?i:\b(?:error ?)?code)\\?\"? ?[=:] ?\\?\"*({_NAME}|[A-Z]+(?:_[A-Z]+)+)\b(?! desc = (?:transport|connection"
    r"|error read))",
    # Google: `"reason": "SERVICE_DISABLED"`
    r'"reason": "([A-Z]+(?:_[A-Z]+)+)"',
    # Google: `googleapi: Error 409: The disk already exists, alreadyExists`
    r"googleapi: Error \d+: .*, ([a-z][A-Za-z]+)(?: More details|\.?$)",
    # AWS SDK v1: `InvalidGroup.NotFound: No such group status code: 400, request id: 1a2b`
    rf"(?:^|: )(?=[A-Z][a-z]+[A-Z.]|Throttling|Forbidden|Conflict)({_NAME}): (?=.*(?i:status code: \d+, request id))",
    # A name that can only be a code, with nothing around it to say so: `creating table: ValidationException: `
    r"(?:^|[:*] )([A-Z]\w+(?:Exception|Fault)|AccessDenied|ExpiredToken|NoSuch[A-Z]\w+|Invalid[A-Z][\w.]+): ",
    # AWS, up to 0.3: `resource sg-1 has a dependent object (DependencyViolation)`
    r" \(((?:[A-Z][a-z]+)+(?:Violation|Failure|Exceeded)|Invalid[A-Z][\w.]+)\)$",
    # Oracle Cloud: `Error: 404-NotAuthorizedOrNotFound`
    r"(?:^|Error: )\d{3}-([A-Z]\w+)",
)
_DENIED_ACTIONS = (
    # AWS: `is not authorized to perform: iam:GetRole`
    r"not authorized to perform:? ([\w-]+:\w+)",
    # Azure: `does not have authorization to perform action 'Microsoft.Compute/disks/write'`
    r"authorization to perform action '([^']+)'",
    # Google: `Permission 'iam.roles.get' denied`, `Permission iam.roles.get is required`
    r"""[Pp]ermission ['"]?([a-z]+\.[\w.]+\w)['"]? (?:denied|is required)""",
    # Google: `Required 'compute.disks.create' permission`
    r"""Required '([\w.]+)' permission""",
    # Google: `does not have storage.buckets.get access`
    r"does not have ([a-z]+\.[\w.]+) access",
    # Kubernetes: `cannot create resource "pods"`
    r'cannot (\w+ resource \\?"[\w./-]+\\?")',
)
_COMPILED = [[re.compile(pattern) for pattern in group] for group in (_CALLS, _STATUSES, _CODES, _DENIED_ACTIONS)]
# These say nothing about the API. The first three are gRPC's, from Terraform's own calls to a plugin.
_NO_CODES = ("Unknown", "Unavailable", "Canceled", "Failed")


def read_api_error(text: str) -> ApiError:
    """`text` is an error's summary and detail, joined into one line."""
    call, status, code, action = (_first_value(group, text) for group in _COMPILED)
    call = call and call.replace('"', "")
    return ApiError(call, int(status) if status else None, code, action)


def _first_value(patterns: Iterable[re.Pattern[str]], text: str) -> str | None:
    values = (found[1] for pattern in patterns for found in pattern.finditer(text))
    return next((value for value in values if value not in _NO_CODES), None)
