"""Why something failed, as far as an error's own text shows it: its category, and the words that give the reason."""

import re
from typing import NamedTuple

from pipeline.grammar.api_errors import ApiError, read_api_error
from pipeline.grammar.caching import remembered

_CHARS_READ = 3000

# Terraform's own errors, by how their summary begins.
_BY_SUMMARY = {
    "provider_bug": r"Provider (?:produced|returned) |Value Conversion Error|.*diffs didn't match during apply",
    "provisioner": r"timeout(?: - last error|$)|interrupted - last error|ssh: "  # Of its connection.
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
    r"|No value for required variable|Output refers to sensitive|Instance cannot be destroyed|Variables not allowed"
    r"|Provider configuration not present|Argument or block definition|Unclosed "
    r"|Missing (?:newline|resource instance key)"
    r"|Attempt to (?:get|index)|Iteration over|Value for unconfigurable|Self-referential|Functions? calls? not allowed"
    r"|(?:Resource|Module output value) (?:pre|post)condition failed"
    r"|Backend (?:initialization required|configuration ch)"
    r"|expected \S+ to (?:be|not)|expected length of|\"[\w.]+\": (?:required field|conflicts with|one of|only one of)",
}
# Any error, by its API's code or by its words. The first that is found decides.
_BY_WORDS = {
    "core_bug": r"(?:This is|indicative of) (?:always |most likely )?a bug (?:in|within|with) (?:Terraform"
    r"|OpenTofu)\b(?! [Pp])",
    "quota": r"(?i:quota(?! project)|rate (?:limit )?exceeded|rate limit|too many requests)|LimitExceeded|Throttl"
    r"|TooManyRequests|RESOURCE_EXHAUSTED|ResourceExhausted",
    "credentials": r"(?i:no valid credential|invalid (?:credentials|api key|token|client secret)|bad credentials"
    r"|could not find default credentials|failed to refresh cached credentials|invalid_grant|authentication failed"
    r"|token (?:has |is )?expired|unable to authenticate|provide credentials|password authentication|run 'az login')"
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
    r"|query returned no results|no matching .{0,40}found|was not found)",
    "service": r"InternalServerError|InternalError|InternalFailure|ServiceUnavailable|backendError",
}
_BY_STATUS = {401: "credentials", 403: "permission", 404: "not_found", 408: "timeout", 409: "conflict", 429: "quota"}
CATEGORIES = tuple(dict.fromkeys([*_BY_SUMMARY, *_BY_WORDS]))
_SUMMARIES = {category: re.compile(pattern) for category, pattern in _BY_SUMMARY.items()}
_WORDS = {category: re.compile(pattern) for category, pattern in _BY_WORDS.items()}
_OF_A_PLUGIN = re.compile(
    r"Plugin (?:did not|error)|rpc error: code = Unavailable|Failed to load plugin|Request cancel"
)

# What every error of a kind says, and ids that only the API's own support can use.
_BOILERPLATE = re.compile(
    r"This is (?:always |most likely )?a bug in the provider.*?(?:tracker|developers)\."
    r"|(?:Terraform|OpenTofu) (?:acquires a state lock|does not automatically rollback).*"
    r"|When (?:applying changes to|expanding the plan for) .*? produced an (?:unexpected|invalid) new value(?::| for) "
    r"|The plugin logs may contain more details\.|https response error |,? (?:Request|Host)ID: [^\s,]*"
    r"|,? (?:request|host) id: [\w+/=-]*|Encoded authorization failure message: \S+|, on \S+ line \d+.*"
)
_COMMAND = re.compile(
    r"Error running command '.*?': (?P<ending>exit status \d+|signal: \w+|exec: .*?)\. Output:(?P<output>.*)"
)
_MESSAGE_FIELD = re.compile(
    r'(?i)\b(?:error_?)?(?:message|msg|detail|description|summary)\\?"? ?[=:] ?\\?"((?:[^"\\]|\\[^"])+)'
)
_LEAST_REASON_WORDS = 3


class Cause(NamedTuple):
    category: str | None
    api: ApiError
    reason: str  # The innermost words: what is left once each layer has said what it was doing.

    @property
    def api_code(self) -> str | None:
        return self.api.code or (str(self.api.status) if self.api.status else None)


def read_cause(summary: str, detail: str | None) -> Cause:
    return _read_cause(f"{summary[:_CHARS_READ]}\0{(detail or '')[:_CHARS_READ]}")


@remembered
def _read_cause(both: str) -> Cause:
    summary, _, detail = both.partition("\0")
    text = " ".join(f"{summary} {detail}".split())
    category = next((name for name, pattern in _SUMMARIES.items() if pattern.match(summary)), None)
    # A provisioner's command, a value and a piece of configuration may hold any words.
    api = read_api_error("" if category in ("provisioner", "provider_bug", "configuration") else text)
    if category is None and not _OF_A_PLUGIN.match(summary):
        category = _category_in(api.code or "") or _category_in(text) or _BY_STATUS.get(api.status or 0)
        category = category or ("service" if (api.status or 0) >= 500 else None)
    return Cause(category, api, _reason(summary, detail, text))


def _category_in(text: str) -> str | None:
    return next((name for name, pattern in _WORDS.items() if pattern.search(text)), None)


def without_boilerplate(text: str) -> list[str]:
    """The paragraphs that are left."""
    paragraphs = (_BOILERPLATE.sub("", " ".join(paragraph.split())).strip() for paragraph in text.split("\n\n"))
    return list(filter(None, paragraphs))


def _reason(summary: str, detail: str, text: str) -> str:
    if command := _COMMAND.search(text):
        output = command["output"].strip()
        return _last_clauses(output[-300:]) if output else command["ending"]
    if field := _MESSAGE_FIELD.search(text):
        return field[1]
    paragraphs = without_boilerplate(detail)
    # A summary with a colon gives its own reason. Any other is a title, and the detail begins with the reason.
    if not paragraphs or (": " in summary and not summary.endswith(":")):
        return _last_clauses("".join(without_boilerplate(summary)))
    first = " ".join(paragraphs[: 2 if paragraphs[0].endswith(":") else 1]).partition(" Lock Info:")[0]
    return _last_clauses(first)


def _last_clauses(text: str) -> str:
    """`EOF` or `404 Not Found` says little without the clause before it."""
    *outer, reason = text.strip(" :").split(": ")
    while outer and len(re.findall(r"\b[A-Za-z]{2,}\b", reason)) < _LEAST_REASON_WORDS:
        reason = f"{outer.pop()}: {reason}"
    return reason
