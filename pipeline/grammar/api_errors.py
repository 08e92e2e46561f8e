"""What an error's text says about the API call behind it, in the words of the clouds' client libraries.

operation error EC2: RunInstances, https response error StatusCode: 403, RequestID: 1, api error Unauthorized: ...
compute.DisksClient#CreateOrUpdate: Failure sending request: StatusCode=409 -- Original Error: Code="Conflict" ...
googleapi: Error 403: Required 'compute.disks.create' permission for 'projects/a', forbidden
"""

import re
from typing import NamedTuple


class ApiError(NamedTuple):
    call: str | None
    status: int | None
    code: str | None  # The API's own name for the failure.
    denied_action: str | None


_NAME = r"[A-Z][A-Za-z0-9]+(?:[.-][A-Za-z][A-Za-z0-9]*)*"
_STATUS_WORDS = (
    "Bad Request|Unauthorized|Payment Required|Forbidden|Not Found|Method Not Allowed|Conflict|Gone|Precondition Failed"
    "|Unprocessable|Too Many Requests|Internal Server Error|Not Implemented|Bad Gateway|Service "
    "Unavailable|Gateway Time"
)
# In each list the first pattern that is found decides, by its one group.
_CALLS = (
    r"operation error ([\w -]+: \w+),",
    r"\b([a-z][\w.]*Client#\w+)",
    r"\b((?:GET|PUT|POST|PATCH|DELETE|HEAD):? \"?(?:https?://|/)[^\s\"?\]]*[^\s\"?:,\]])",
    r'\b((?:Get|Put|Post|Patch|Delete|Head) "https?://[^\s"?]+)',
    r"(?:performing|polling after|calling the) ([A-Z][a-z]+\w*)\b",
)
_STATUSES = (
    r"(?i)(?:status[ _]?(?:code)?|http(?:/[\d.]+)?(?: (?:error|code|status|response))?|response(?: code)?"
    r"|googleapi: error"
    r"|api error|returned|responded with|but got|error code)\"?:? ?[=:]? ?[\"(\[]?([45]\d\d)\b",
    rf"\b([45]\d\d):? \(?(?:{_STATUS_WORDS})",
    r"\b(?:GET|PUT|POST|PATCH|DELETE) \S+: ([45]\d\d)\b",
    r"\]\[([45]\d\d)\] ",  # As go-swagger's clients write it.
)
_CODES = (
    rf"api error ({_NAME}):",
    rf"(?:Request|Host)ID: [^\s,]*, ({_NAME}):",
    r"\b(AADSTS\d+)\b",
    rf"with error: ({_NAME}):",
    rf"(?i:\b(?:error ?)?code)\\?\"? ?[=:] ?\\?\"*({_NAME}|[A-Z]+(?:_[A-Z]+)+)\b(?! desc = (?:transport|connection"
    r"|error read))",
    r'"reason": "([A-Z]+(?:_[A-Z]+)+)"',
    r"googleapi: Error \d+: .*, ([a-z][A-Za-z]+)(?: More details|\.?$)",
    rf"(?:^|: )(?=[A-Z][a-z]+[A-Z.]|Throttling|Forbidden|Conflict)({_NAME}): (?=.*(?i:status code: \d+, request id))",
    r"(?:^|[:*] )([A-Z]\w+(?:Exception|Fault)|AccessDenied|ExpiredToken|NoSuch[A-Z]\w+|Invalid[A-Z][\w.]+): ",
    r"\bError: \d{3}-([A-Z]\w+)",
)
_DENIED_ACTIONS = (
    r"not authorized to perform:? ([\w-]+:\w+)",
    r"authorization to perform action '([^']+)'",
    r"""[Pp]ermission ['"]?([a-z]+\.[\w.]+\w)['"]? denied""",
    r"""Required '([\w.]+)' permission""",
    r"does not have ([a-z]+\.[\w.]+) access",
    r'cannot (\w+ resource \\?"[\w./-]+\\?")',
)
_COMPILED = [[re.compile(pattern) for pattern in group] for group in (_CALLS, _STATUSES, _CODES, _DENIED_ACTIONS)]
_NO_CODES = ("Unknown", "Unavailable", "Canceled", "Failed")  # Core's own calls to a plugin fail with the first three.


def read_api_error(text: str) -> ApiError:
    """`text` is on one line."""
    call, status, code, action = (
        next((found[1] for pattern in group if (found := pattern.search(text))), None) for group in _COMPILED
    )
    call = call and call.replace('"', "")
    return ApiError(call, int(status) if status else None, None if code in _NO_CODES else code, action)
