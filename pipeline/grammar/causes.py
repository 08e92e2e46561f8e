"""Reads from an error's text why it happened: a category, the failed API call, and the words that give the reason.

  creating IAM Role (ci): operation error IAM: CreateRole, api error AccessDenied: User is not authorized to do this

Here the category is `permission`, and the reason is `User is not authorized to do this`. Go wraps errors from the
inside out, so each clause in front only says what some layer was doing, and the reason comes last.
"""

import re
from typing import NamedTuple

from pipeline.grammar.api_errors import ApiError, read_api_error
from pipeline.grammar.caching import remembered

_CHARS_READ = 3000

# The categories of Terraform's own errors. Each pattern is matched at the start of the summary.
_BY_SUMMARY = {
    "provider_bug": r"Provider (?:produced|returned) |Value Conversion Error|.*diffs didn't match during apply",
    # The first three are a provisioner's failures to connect: "timeout - last error: dial tcp 10.0.0.1:22".
    "provisioner": r"timeout(?: - last error|$)|interrupted - last error|ssh: "
    r"|(?:(?:local|remote)-exec|file) provisioner error|Error running command"
    r"|error executing \"/tmp/terraform",
    "state_lock": r"(?:Error locking .*)?Error (?:acquiring|releasing) the state lock|Error locking "
    r"|Failed to unlock state",
    "install": r"Failed to (?:install provider|query available provider|download module|resolve provider"
    r"|instantiate prov)"
    r"|Incompatible provider version|Inconsistent dependency lock file|Required plugins are not installed"
    r"|Module not installed|Could not (?:load plugin|satisfy plugin|retrieve providers)"
    r"|Error accessing remote module reg"
    r"|Module (?:source has changed|not found)|Unresolvable module version"
    r"|Error (?:downloading modules|installing prov)",
    "configuration": r"Cycle: |(?:Unsupported|Missing required|Unexpected|Conflicting|Insufficient|Too many"
    r"|Not enough) "
    r"(?:\S+ )?(?:argument|attribute|block|provider|config|function|Terraform Core|OpenTofu Core|command line)"
    r"|Invalid (?:for_each|count|index|reference|function|template|expression|operand|value for|dynamic|import|target"
    r"|provider configuration|resource type|data source|block|character|default|type|legacy|module"
    r"|combination|Attribute"
    r"|Configuration|quoted|single-|multi-|escape|depends_on|variable|backend|required_providers"
    r"|conditional|object key)"
    r"|Reference to |Call to unknown|Error in function call|No configuration files|Duplicate |Inconsistent conditional"
    r"|Incorrect attribute value"
    r"|.* config: unknown (?:resource|variable|module)|resource address .* does not exist"
    r"|Configuration for import target|Import block target|Unreadable module"
    r"|No value for required variable|Output refers to sensitive|Instance cannot be destroyed|Variables not allowed"
    r"|Provider configuration not present|Argument or block definition|Unclosed "
    r"|Missing (?:newline|resource instance key)"
    r"|Attempt to (?:get|index)|Iteration over|Value for unconfigurable|Self-referential|Functions? calls? not allowed"
    r"|(?:Resource|Module output value) (?:pre|post)condition failed"
    r"|Backend (?:initialization required|configuration ch)"
    r"|expected \S+ to (?:be|not)|expected length of|\"[\w.]+\": (?:required field|conflicts with|one of|only one of)",
}
# The categories of all other errors. These are searched for in the API's error code, and then in the whole text. The
# first category that is found wins, so the order matters: Google's "403: Quota exceeded" is no lack of permission.
_BY_WORDS = {
    "core_bug": r"(?:This is|indicative of) (?:always |most likely )?a bug (?:in|within|with) (?:Terraform"
    r"|OpenTofu)\b(?! [Pp])",
    "quota": r"(?i:quota(?! project)|rate (?:limit )?exceeded|rate limit|too many requests)|LimitExceeded|Throttl"
    r"|TooManyRequests|RESOURCE_EXHAUSTED|ResourceExhausted",
    "credentials": r"(?i:no valid credential|invalid (?:credentials|api key|token|client secret)|bad credentials"
    r"|could not find default credentials|failed to refresh cached credentials|invalid_grant|authentication failed"
    r"|token (?:has |is )?expired|unable to authenticate|provide credentials|password authentication|run 'az login'"
    r"|default auth: )"
    r"|ExpiredToken|InvalidClientTokenId|InvalidAccessKeyId|SignatureDoesNotMatch|UnrecognizedClient|AuthFailure"
    r"|NoCredentialProviders|InvalidAuthenticationToken|AADSTS|Unauthenticated|UNAUTHENTICATED",
    "permission": r"(?i:not authorized to|does not have (?:\S+ )?(?:permission|access|authorization)"
    r"|access (?:is )?denied"
    r"|insufficient (?:privileges|permissions)|is forbidden|permission '\S+' denied)|AccessDenied|AuthorizationFailed"
    r"|UnauthorizedOperation|PermissionDenied|PERMISSION_DENIED|Authorization_RequestDenied",
    "conflict": r"(?i:already (?:exists|in use|managed by|taken)|needs to be imported"
    r"|another operation.{0,30}in progress"
    r"|re-use a name)|AlreadyExists|AlreadyOwned|InUse\b|InUseException|DependencyViolation|Conflict|\.Duplicate",
    "network": r"(?i:no such host|connection (?:refused|reset)|i/o timeout|network is unreachable|no route to host"
    r"|TLS handshake|x509: |dial tcp|server misbehaving)",
    "timeout": r"(?i:timeout while waiting for (?!plugin)|deadline exceeded|timed out|Client\.Timeout)",
    "not_found": r"NotFound|NoSuch[A-Z]|NOT_FOUND|notFound|(?i:non-existent remote object|couldn't find resource"
    r"|query returned no results|no matching .{0,40}found"
    r"|(?<!command )(?<!file )not found(?! for variable)|does not exist)",
    "service": r"InternalServerError|InternalError|InternalFailure|ServiceUnavailable|backendError",
}
# The last resort, where the words show no category.
_BY_STATUS = {401: "credentials", 403: "permission", 404: "not_found", 408: "timeout", 409: "conflict", 429: "quota"}
CATEGORIES = tuple(dict.fromkeys([*_BY_SUMMARY, *_BY_WORDS]))
_SUMMARIES = {category: re.compile(pattern) for category, pattern in _BY_SUMMARY.items()}
_WORDS = {category: re.compile(pattern) for category, pattern in _BY_WORDS.items()}
# `Plugin did not respond`. Such errors get no category: their "connection refused" is not the user's network.
_PLUGIN_FAILURE = re.compile(
    r"Plugin (?:did not|error)|rpc error: code = Unavailable|Failed to load plugin|Request cancel"
)

# Text that is left out of a reason: sentences that every error of a kind has, such as
# `The plugin logs may contain more details.`, and ids that only the API's support can use, such as `, RequestID: 1a2b`.
_BOILERPLATE = re.compile(
    r"This is (?:always |most likely )?a bug in the prov(?:.*?(?:tracker|developers)\.|[^.]*$)"
    r"|(?:Terraform|OpenTofu) (?:acquires a state lock|does not automatically rollback).*"
    r"|When (?:applying changes to|expanding the plan for) .*? produced an (?:unexpected|invalid) new value(?::| for) "
    r"|The plugin logs may contain more details\.|https response error |,? (?:Request|Host)ID: [^\s,]*"
    r"|,? (?:request|host) id: \[?[\w+/=-]*\]?|Encoded authorization failure message: \S+|, on \S+ line \d+.*"
    # Oracle Cloud puts a version above its "Error Message:", and advice, links and ids below.
    r"|Provider version: \S+, released on .*?(?=Service: |$)|(?:OPC request ID|Suggestion): .*?(?= Error Message: |$)"
    r'|Help Token: \S+|Details: \[ \{ "@type": "type\.googleapis\.com.*\} \](?: , \w+)?'
)
# `Error running command 'make': exit status 2. Output: make: no rule`
_COMMAND = re.compile(
    r"Error running command '.*?': (?P<ending>exit status \d+|signal: \w+|exec: .*?)\. Output:(?P<output>.*)"
)
# A response body that the error quotes: `{"message": "Name is taken"}`, `Message="Name is taken"`.
_MESSAGE_FIELD = re.compile(
    r'(?i)\b(?:error_?)?(?:message|msg|detail|description|summary)\\?"? ?[=:] ?\\?"((?:[^"\\]|\\[^"])+)'
)
_MIN_REASON_WORDS = 3


class Cause(NamedTuple):
    category: str | None
    api: ApiError
    reason: str  # The innermost error's words. See the module's example.

    @property
    def api_code(self) -> str | None:
        return self.api.code or (str(self.api.status) if self.api.status else None)


def read_cause(summary: str, detail: str | None) -> Cause:
    # Only the part that is read goes into the cache's key.
    return _read_cause(f"{summary[:_CHARS_READ]}\0{(detail or '')[:_CHARS_READ]}")


@remembered
def _read_cause(both: str) -> Cause:
    summary, _, detail = both.partition("\0")
    text = " ".join(f"{summary} {detail}".split())
    category = next((name for name, pattern in _SUMMARIES.items() if pattern.match(summary)), None)
    # These errors quote the user's command, values or configuration, which may look like an API's error by chance.
    api = read_api_error("" if category in ("provisioner", "provider_bug", "configuration") else text)
    if category is None and not _PLUGIN_FAILURE.match(summary):
        category = _category_in(api.code or "") or _category_in(text) or _BY_STATUS.get(api.status or 0)
        category = category or ("service" if (api.status or 0) >= 500 else None)
    return Cause(category, api, _reason(summary, detail, text))


def _category_in(text: str) -> str | None:
    return next((name for name, pattern in _WORDS.items() if pattern.search(text)), None)


def without_boilerplate(text: str) -> list[str]:
    """The paragraphs of `text`, each on one line, with whatever matches _BOILERPLATE removed."""
    paragraphs = (_BOILERPLATE.sub("", " ".join(paragraph.split())).strip() for paragraph in text.split("\n\n"))
    return list(filter(None, paragraphs))


def _reason(summary: str, detail: str, text: str) -> str:
    """`text` is the summary and the detail on one line."""
    if command := _COMMAND.search(text):
        output = command["output"].strip()
        return _last_clauses(output[-300:]) if output else command["ending"]
    if field := _MESSAGE_FIELD.search(text):
        return field[1]
    paragraphs = without_boilerplate(detail)
    # "creating bucket: access denied" has a colon, and gives its own reason. A summary such as "Invalid index" is only
    # a title, and the reason is the detail's first paragraph, or its first two if the first ends in a colon.
    if not paragraphs or (": " in summary and not summary.endswith(":")):
        return _last_clauses("".join(without_boilerplate(summary)))
    first = " ".join(paragraphs[: 2 if paragraphs[0].endswith(":") else 1]).partition(" Lock Info:")[0]
    return _last_clauses(first)


def _last_clauses(text: str) -> str:
    """The last clause of `a: b: c`, with as many before it as make three words: `EOF` alone says too little."""
    *outer, reason = text.strip(" :").split(": ")
    while outer and len(re.findall(r"\b[A-Za-z]{2,}\b", reason)) < _MIN_REASON_WORDS:
        reason = f"{outer.pop()}: {reason}"
    return reason
