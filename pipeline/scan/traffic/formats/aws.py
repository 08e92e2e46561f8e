"""How AWS's SDKs log HTTP traffic, in the provider and in the S3 backend: as hclog fields, or in v1 as dumps."""

from pipeline.scan.traffic.formats.common import ERRORS_IN_BODIES
from pipeline.scan.traffic.model import Format, Kind, Wording

_AWS_CALL = {
    "service": r"(?:rpc|aws)\.service",
    "operation": r"rpc\.method|aws\.operation",
    "backend_id": r"tf_backend\.req_id",
}
AWS_FIELDS = Format(
    "aws_fields",
    ("request_id", "backend_id", "operation"),
    "id",
    [
        Wording(
            Kind.REQUEST,
            "HTTP Request Sent:",
            {
                **_AWS_CALL,
                "method": r"http\.(?:request\.)?method",
                "url": r"http\.url|url\.full",
                "attempt": r"http\.request\.header\.amz_sdk_request",
                "invocation_id": r"http\.request\.header\.amz_sdk_invocation_id",
            },
        ),
        Wording(
            Kind.RESPONSE,
            "HTTP Response Received:",
            {
                **_AWS_CALL,
                "status": r"http\.(?:response\.)?status_code",
                "took_ms": r"http\.duration",
                "error_code": r"http\.response\.header\.x_amzn_errortype",
            },
            ERRORS_IN_BODIES,
        ),
        Wording(Kind.LOST, "request failed with unretryable error https response error StatusCode: 0,", _AWS_CALL),
        Wording(
            Kind.ERROR_CODE,
            r"request failed with unretryable error https response error StatusCode: (?P<status>\d+), "
            r"(?:\w+ID: \S*, )*(?:api error )?(?P<error_code>[\w.]+):",
            _AWS_CALL,
        ),
        Wording(Kind.GIVEN_UP, "max retry attempts exhausted|request failed with unretryable error", _AWS_CALL),
    ],
    {
        """
        0.0 HTTP Request Sent: rpc.method=S3/Select tf_req_id=a http.request.header.amz_sdk_request="attempt=1; max=9"
        0.1 HTTP Response Received: tf_req_id=a http.response.body="<Error>
            <Code>Throttling</Code> http.status_code=200
            HTTP/1.1 200 OK
            </Error>" http.duration=90 http.status_code=400 rpc.method=S3/Select
        1.1 retrying request S3/Select, attempt 2: rpc.method=S3/Select tf_req_id=a
        1.1 HTTP Request Sent: http.request.header.amz_sdk_request="attempt=2; max=9" tf_req_id=a rpc.method=S3/Select
        1.2 request failed with unretryable error https response error StatusCode: 0,: rpc.method=S3/Select tf_req_id=a
        """: [("Select", 400, "Throttling", 1, 90, None), ("Select", None, None, 2, 100, 1000)],
        """
        0.0 HTTP Request Sent: aws.service=S3 aws.operation=HeadBucket http.method=HEAD tf_req_id=a
        0.1 HTTP Response Received: aws.service=S3 aws.operation=HeadBucket http.status_code=503 tf_req_id=a
            http.response.body="<Code>Requ************eded</Code>" id=sg-1
        0.6 HTTP Request Sent: aws.service=S3 aws.operation=HeadBucket http.method=HEAD tf_req_id=a
        0.8 HTTP Response Received: aws.service=S3 aws.operation=HeadBucket http.status_code=200 tf_req_id=a
        """: [("HeadBucket", 503, "RequestLimitExceeded", 1, 100, None), ("HeadBucket", 200, None, 2, 200, 500)],
    },
)

_V1 = r"\[aws-sdk-go\] DEBUG:"
_V1_CALL = r"(?P<service>[\w .-]+)/(?P<operation>\w+)"
AWS_DUMPS = Format(
    "aws_dumps",
    ("service", "operation"),
    "operation",
    [
        Wording(Kind.REQUEST, f"{_V1} Request {_V1_CALL} Details:"),
        Wording(Kind.RESPONSE, f"{_V1} Response {_V1_CALL} Details:"),
        Wording(Kind.LOST, rf"{_V1} Send Request {_V1_CALL} failed, [^,]*, error (?P<error_code>[\w.]+)"),
        Wording(Kind.ERROR_CODE, rf"{_V1} Validate Response {_V1_CALL} failed, [^,]*, error (?P<error_code>[\w.]+)"),
        Wording(Kind.RESEND, rf"{_V1} Retrying Request {_V1_CALL}, attempt (?P<attempt>\d+)"),
        # The body of a response, which is all that the oldest releases say of an error.
        Wording(Kind.ERROR_CODE, r"\[aws-sdk-go\] [<{]", searches=ERRORS_IN_BODIES),
    ],
    {
        """
        0.0 [DEBUG] [aws-sdk-go] DEBUG: Request iam/CreateRole Details:
            ---[ REQUEST POST-SIGN ]-----------------------------
            POST / HTTP/1.1
        0.1 [DEBUG] [aws-sdk-go] DEBUG: Response iam/CreateRole Details:
            HTTP/1.1 400 Bad Request
        0.1 [DEBUG] [aws-sdk-go] DEBUG: Validate Response iam/CreateRole failed, attempt 0/25, error Throttling: Slow
        0.9 [DEBUG] [aws-sdk-go] DEBUG: Retrying Request iam/CreateRole, attempt 1
        0.9 [DEBUG] [aws-sdk-go] DEBUG: Request iam/CreateRole Details:
            POST / HTTP/1.1
        1.2 [DEBUG] [aws-sdk-go] DEBUG: Send Request iam/CreateRole failed, attempt 1/25, error RequestError: no route
        """: [("CreateRole", 400, "Throttling", 1, 100, None), ("CreateRole", None, "RequestError", 2, 300, 800)],
        """
        0.0 [DEBUG] [aws-sdk-go] DEBUG: Request ec2/DescribeVpcs Details:
        0.1 [DEBUG] [aws-sdk-go] DEBUG: Response ec2/DescribeVpcs Details:
            HTTP/1.1 503 Service Unavailable
        0.1 [DEBUG] [aws-sdk-go] <?xml version="1.0" encoding="UTF-8"?>
            <Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>
        """: [("DescribeVpcs", 503, "RequestLimitExceeded", 1, 100, None)],
        """
        0.0 [DEBUG] [aws-sdk-go] DEBUG: Validate Response iam/GetRole failed, attempt 3/25, error Throttling: Slow
            status code: 400, request id: 1f
        """: [("GetRole", 400, "Throttling", None, None, None)],
    },
)
