"""Clients that log a call in words of their own, with no HTTP dump."""

from pipeline.scan.traffic.formats.common import METHOD, SPAN
from pipeline.scan.traffic.model import Format, Kind, Wording

# Clouds that are built on OpenStack copy gophercloud's lines, with another first word.
OPENSTACK = Format(
    "openstack",
    (),
    "alone",
    [
        Wording(Kind.REQUEST, rf"\w+ Request URL: {METHOD} (?P<url>\S+)"),
        Wording(Kind.RESPONSE, r"\w+ Response Code: (?P<status>\d+)"),
        Wording(Kind.RETRY, r"\w+ connection error, retry number "),
        Wording(Kind.GIVEN_UP, r"\w+ connection error, retries exhausted"),
        Wording(Kind.SLEEP, f"Received StatusTooManyRequests response code sleeping for (?P<sleep>{SPAN})"),
    ],
    {
        """
        0.0 [DEBUG] OpenStack Request URL: POST https://cloud.example:8776/v3/volumes
        0.3 [DEBUG] Openstack Response Code: 429
        0.3 [DEBUG] Received StatusTooManyRequests response code sleeping for 2s
        2.4 [DEBUG] OpenStack Request URL: POST https://cloud.example:8776/v3/volumes
        2.5 [DEBUG] OpenStack connection error, retry number 1: EOF
        2.6 [DEBUG] OpenStack connection error, retries exhausted. Aborting
        """: [
            ("POST /v3/volumes", 429, None, 1, 300, None),
            ("POST /v3/volumes", None, None, 2, 100, 2000),
            ("POST /v3/volumes", None, None, 3, None, None),
        ]
    },
)

# One record, written when the response has come, so nothing says how long that took.
DATABRICKS = Format(
    "databricks",
    (),
    "response",
    [Wording(Kind.EXCHANGE, rf"{METHOD} (?P<url>/\S*)")],
    {
        """
        0.0 [DEBUG] POST /api/2.1/clusters/create
            > {
            >   "name": "jobs"
            > }
            < HTTP/2.0 400 Bad Request
            < {
            <   "error_code": "INVALID_PARAMETER_VALUE"
            < }
        1.0 [DEBUG] GET /api/2.0/workspace/list?path=/Shared/my jobs
            < HTTP/2.0 200 OK
        """: [
            ("POST /api/2.1/clusters/create", 400, "INVALID_PARAMETER_VALUE", None, None, None),
            ("GET /api/2.0/workspace/list", 200, None, None, None, None),
        ]
    },
)
