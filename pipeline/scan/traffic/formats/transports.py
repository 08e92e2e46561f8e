"""How the libraries that any provider may use log HTTP traffic: the plugin SDK, retryablehttp, and plain Go dumps."""

from pipeline.scan.traffic.formats.common import ERRORS_IN_BODIES, METHOD, NAMES_IN_BODIES, SPAN
from pipeline.scan.traffic.model import Format, Kind, Wording

_KLOG = r"I\d+ [^\]]*\] "  # Kubernetes' logger: `I0304 10:00:00.000000 7 request.go:665] `
SDK_DUMPS = Format(
    "sdk_dumps",
    (),
    "alone",
    [
        Wording(Kind.REQUEST, r"(?P<client>[\w./-]+)[\w ./-]* API Request Details:"),
        Wording(Kind.RESPONSE, r"(?P<client>[\w./-]+)[\w ./-]* API Response Details:"),
        Wording(Kind.END, "-{53}$"),
        Wording(Kind.SLEEP, f"Retry Transport: Waiting (?P<sleep>{SPAN}) before"),
        # GitHub's provider dumps only the first request and the last response. Only this line shows a retry between.
        Wording(
            Kind.RETRY,
            rf"(?P<names_rate_limit>Abuse detection mechanism triggered|Rate limit \d+ reached), "
            rf"sleeping for (?P<sleep>{SPAN})",
        ),
        Wording(Kind.WAIT, f"Waiting (?P<sleep>{SPAN}) before next try"),
        Wording(Kind.STEP, r"Starting TestStep:|Starting \w+ provider instance|Test: Executing step "),
        # Kubernetes' client-go has the first wording before 0.33, and the second from then on.
        Wording(
            Kind.HELD,
            rf"{_KLOG}(?:Waited for|Throttling request took) (?P<sleep>{SPAN})",
            searches=[rf", request: {METHOD}:(?P<url>\S+)"],
        ),
        Wording(
            Kind.HELD,
            f'{_KLOG}"Waited before sending request"',
            searches=[f' delay="(?P<sleep>{SPAN})', f' verb="{METHOD}', ' URL="(?P<url>[^"]+)'],
        ),
    ],
    {
        """
        0.0 [DEBUG] Google API Request Details:
            GET /v1/projects/lab/topics/jobs?alt=json HTTP/1.1
            Host: pubsub.googleapis.com
            -----------------------------------------------------
        0.1 [DEBUG] Google API Response Details:
            HTTP/2.0 403 Forbidden
            {"error": {"code": 403, "errors": [{"reason": "rateLimitExceeded"}]}}
        0.1 [DEBUG] Retry Transport: Waiting 500ms before trying request again
        0.7 [DEBUG] Google API Request Details:
            GET /v1/projects/lab/topics/jobs?alt=json HTTP/1.1
            Host: pubsub.googleapis.com
        """: [
            ("GET /v1/projects/*/topics/*", 403, "rateLimitExceeded", 1, 100, None),
            ("GET /v1/projects/*/topics/*", None, None, 2, None, 500),
        ],
        """
        0.0 I0304 10:00:00.000000 7 request.go:665] Waited for 1.5s due to throttling, request: GET:https://k8s/version
        0.0 [DEBUG] Acme API Request Details:
            GET /version HTTP/1.1
        0.1 [DEBUG] Abuse detection mechanism triggered, sleeping for 4s before retrying
        4.3 [DEBUG] Acme API Response Details:
            HTTP/1.1 200 OK
        """: [("GET /version", None, None, 1, 100, 1500), ("GET /version", 200, None, 2, 200, 4000)],
    },
)

# Any other dump. These wordings are for one that starts in the middle of a line; `dumps.py` finds the rest.
HTTP_DUMPS = Format(
    "http_dumps",
    (),
    "alone",
    [
        Wording(
            Kind.REQUEST,
            r".* HTTP/[\d.]+(?:$|\\[rn]|: )",
            searches=[rf"{METHOD} (?P<url>\S+) HTTP/", r'\\nHost: (?P<host>[^\s\\"]+)'],
        ),
        Wording(Kind.RESPONSE, r".*HTTP/[\d.]+ (?P<status>\d\d\d)\b", searches=ERRORS_IN_BODIES),
    ],
    {
        """
        0.0 [INFO] >>>>> REQUEST:
            PUT /v1/things/a HTTP/1.1
            Host: acme.example
        0.3 [INFO] <<<<< RESULT:
            HTTP/1.1 503 got timeout
            {"code": "Busy"}
        1.3 [DEBUG] sending: PUT /v1/things/a HTTP/1.1
            Host: acme.example
        1.5 [DEBUG] got: HTTP/2.0 200 OK
        2.0 [DEBUG] ---- out ----
            > GET /v1/things HTTP/1.1
        2.1 [DEBUG] ---- in ----
            < HTTP/1.1 404 Not Found
        """: [
            ("PUT /v1/things/*", 503, "Busy", 1, 300, None),
            ("PUT /v1/things/*", 200, None, 2, 200, 1000),
            ("GET /v1/things", 404, None, 1, 100, None),
        ]
    },
)

_EXCHANGE = {"exchange_id": "tf_http_trans_id"}
_IN_LAST_PIECE = (
    rf'"tf_http_req_method":"{METHOD}","tf_http_req_uri":"(?P<url>[^"]+)',
    r'"tf_http_res_status_code":(?P<status>\d+)',
    '"tf_http_trans_id":"(?P<exchange_id>[^"]+)',
    '"tf_req_id":"(?P<request_id>[^"]+)","tf_resource_type":"(?P<resource_type>[^"]+)","tf_rpc":"(?P<rpc>[^"]+)',
    '"tf_req_id":"(?P<request_id>[^"]+)","tf_rpc":"(?P<rpc>[^"]+)',
)
SDK_FIELDS = Format(
    "sdk_fields",
    ("exchange_id",),
    "id",
    [
        Wording(
            Kind.REQUEST,
            "Sending HTTP Request:",
            {**_EXCHANGE, "method": "tf_http_req_method", "url": "tf_http_req_uri", "host": "Host"},
            NAMES_IN_BODIES,
        ),
        Wording(
            Kind.RESPONSE,
            "Received HTTP Response:",
            {**_EXCHANGE, "status": "tf_http_res_status_code", "retry_after": "Retry-After"},
            ERRORS_IN_BODIES,
        ),
        # Core relays a record of over 64 KiB as raw JSON, in pieces. Its keys are sorted, so these are in the last
        # piece.
        Wording(Kind.REQUEST, '.*"tf_http_req_method":', searches=_IN_LAST_PIECE),
        Wording(Kind.RESPONSE, '.*"tf_http_res_status_code":', searches=_IN_LAST_PIECE),
    ],
    {
        """
        0.0 [...]","tf_http_req_method":"PUT","tf_http_req_uri":"/v1/things/a","tf_http_trans_id":"a"}
        0.3 [...]","tf_http_res_status_code":200,"tf_http_res_version":"HTTP/2.0","tf_http_trans_id":"a"}
        """: [("PUT /v1/things/*", 200, None, 1, 300, None)],
        """
        0.0 Sending HTTP Request: tf_http_req_method=POST tf_http_req_uri=/v1/things Host=acme.test tf_http_trans_id=a
        0.0 Sending HTTP Request: tf_http_req_method=GET tf_http_req_uri=/v1/things/7 tf_http_trans_id=b
        0.1 Received HTTP Response: tf_http_trans_id=b tf_http_res_status_code=200
        0.2 Received HTTP Response: tf_http_res_status_code=429 Retry-After=2 tf_http_trans_id=a
        2.2 Sending HTTP Request: tf_http_req_method=POST tf_http_req_uri=/v1/things Host=acme.test tf_http_trans_id=c
        """: [
            ("POST /v1/things", 429, None, 1, 200, None),
            ("GET /v1/things/*", 200, None, 1, 100, None),
            ("POST /v1/things", None, None, 2, None, 2000),
        ],
    },
)

_CALL = rf"{METHOD} (?P<url>https?://\S+)"
_FAILED = r"(?: \(status: (?P<status>\d+)\))?"
_NAMED_CALL = {"method": "method", "url": "url"}
RETRYABLEHTTP = Format(
    "retryablehttp",
    ("method", "target"),
    "url",
    [
        Wording(Kind.RETRY, f"{_CALL}{_FAILED}: retrying in (?P<sleep>{SPAN})"),
        Wording(Kind.LOST, f"{_CALL} request failed:"),
        Wording(Kind.START, rf"{_CALL}(?:$|: [\w@.]+=)"),
        Wording(Kind.START, "performing request:", _NAMED_CALL),
        Wording(Kind.RETRY, rf'retrying request:.* request="{METHOD} (?P<url>[^ "]+){_FAILED}"', {"sleep": "timeout"}),
        Wording(Kind.LOST, "request failed:", _NAMED_CALL),
    ],
    {
        """
        0.0 [DEBUG] PUT https://acme.example/v1/things/a
        0.1 [ERR] PUT https://acme.example/v1/things/a request failed: EOF
        0.1 [DEBUG] PUT https://acme.example/v1/things/a: retrying in 1s (2 left)
        1.3 [DEBUG] PUT https://acme.example/v1/things/a (status: 429): retrying in 2s (1 left)
        """: [
            ("PUT /v1/things/*", None, None, 1, 100, None),
            ("PUT /v1/things/*", 429, None, 2, 200, 1000),
            ("PUT /v1/things/*", None, None, 3, None, 2000),
        ],
        """
        0.0 performing request: method=GET url=https://acme.example/v1/things
        0.1 retrying request: timeout=1.5s request="GET https://acme.example/v1/things (status: 502)" remaining=1
        1.8 request failed: error=EOF method=GET url=https://acme.example/v1/things
        """: [("GET /v1/things", 502, None, 1, 100, None), ("GET /v1/things", None, None, 2, 200, 1500)],
    },
)
