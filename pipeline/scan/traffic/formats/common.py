"""Patterns that several formats share."""

METHOD = "(?P<method>GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|LIST|LOCK|UNLOCK|MERGE)"
_QUOTE = r'\\*"'  # In an hclog field, a body's quotation marks have backslashes before them.
# `<Code>Throttling</Code>`, `"__type":"com.acme#Throttling"`, `"status": "NOT_FOUND"`, `Rate exceeded`
ERRORS_IN_BODIES = (
    r"<Code>(?P<error_code>[\w.*-]+)<",
    rf'"(?:__type|[Cc]ode|errorCode|error_code|reason){_QUOTE}: ?{_QUOTE}'
    rf"(?:[\w.]+#)?(?P<error_code>[A-Za-z][\w.*-]*){_QUOTE}",
    rf'"status{_QUOTE}: ?{_QUOTE}(?P<error_code>[A-Z_]+){_QUOTE}',
    "(?P<names_rate_limit>Rate exceeded|rate limit|abuse detection)",
)
NAMES_IN_BODIES = (
    rf'"name{_QUOTE}: ?{_QUOTE}(?P<name>[^"\\]+)',
    rf'"id{_QUOTE}: ?(?:{_QUOTE})?(?P<object_id>[^"\\, }}]+)',
)
SPAN = r"\d[\d.hmsµun]*"  # A duration as Go prints it: `1m2.5s`, `250ms`.
