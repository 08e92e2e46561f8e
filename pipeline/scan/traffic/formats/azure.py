"""How the azurerm, azuread and azapi providers and the Azure backend log HTTP traffic."""

from pipeline.scan.traffic.formats.common import METHOD, SPAN
from pipeline.scan.traffic.model import Format, Kind, Wording

_AZURE = "(?:(?P<client>AzureRM|AzureStack|AzureAD)|Azure Backend|GoAzureHelpers)"
AZURERM = Format(
    "azurerm",
    ("target",),
    "url",
    [
        Wording(Kind.REQUEST, rf"{_AZURE} Request:(?: {METHOD} (?P<url>\S+))?"),
        Wording(Kind.RESPONSE, rf"{_AZURE} Response for (?P<url>\S+):(?: HTTP/[\d.]+ (?P<status>\d+))?"),
        Wording(Kind.LOST, r"Request to (?P<url>http\S+) completed with no response"),
    ],
    {
        """
        0.0 [DEBUG] AzureRM Request:
            PUT /subscriptions/s/resourcegroups/web?v=1 HTTP/1.1
            Host: arm
        0.0 [DEBUG] PUT https://arm/subscriptions/s/resourcegroups/web?v=1
        0.1 [DEBUG] PUT https://arm/subscriptions/s/resourcegroups/web?v=1 (status: 429): retrying in 3s (9 left)
        3.5 [DEBUG] AzureRM Response for https://arm/subscriptions/s/resourcegroups/web?v=1:
            HTTP/2.0 409 Conflict
            {"error":{"code":"ResourceGroupBeingDeleted"}}
        4.0 [DEBUG] AzureRM Request: GET /subscriptions/s HTTP/1.1
            Host: management.azure.com
        4.5 [DEBUG] Request to https://management.azure.com/subscriptions/s completed with no response
        """: [
            ("PUT /subscriptions/*/resourceGroups/*", 429, None, 1, 100, None),
            ("PUT /subscriptions/*/resourceGroups/*", 409, "ResourceGroupBeingDeleted", 2, 400, 3000),
            ("GET /subscriptions/*", None, None, 1, 500, None),
        ]
    },
)

AZUREAD = Format(
    "azuread",
    ("target",),
    "url",
    [
        Wording(Kind.REQUEST, "=+ Begin (?P<client>AzureAD) Request ="),
        Wording(Kind.RESPONSE, "=+ Begin (?P<client>AzureAD) Response ="),
    ],
    {
        """
        0.0 [DEBUG] ==== Begin AzureAD Request ====
            Request ID: a
            GET /v1.0/groups/admins HTTP/1.1
        0.1 [DEBUG] ==== Begin AzureAD Request ====
            Request ID: b
            GET /v1.0/groups/admins HTTP/1.1
        0.3 [DEBUG] ==== Begin AzureAD Response ====
            GET https://graph.microsoft.com/v1.0/groups/admins
            Request ID: b
            HTTP/2.0 200 OK
        """: [("GET /v1.0/groups/*", None, None, 1, None, None), ("GET /v1.0/groups/*", 200, None, 1, 200, None)]
    },
)

_AZCORE = r"(?:[A-Z][a-z]{2} [ \d]\d [\d:.]+ )?"  # The Azure SDK's own time: `Mar  4 10:00:00.200000 `
_AZCORE_ANSWER = rf"{_AZCORE}Response: ==> REQUEST/RESPONSE \(Try=(?P<attempt>\d+)/(?P<took>{SPAN})"
AZAPI = Format(
    "azapi",
    ("target",),
    "url",
    [
        Wording(Kind.REQUEST, rf"{_AZCORE}Request: ==> OUTGOING REQUEST \(Try=(?P<attempt>\d+)\)"),
        Wording(Kind.LOST, f"{_AZCORE_ANSWER}[^)]*. -- REQUEST ERROR"),
        Wording(Kind.RESPONSE, _AZCORE_ANSWER),
        Wording(Kind.SLEEP, rf"{_AZCORE}Retry: End Try #\d+, Delay=(?P<sleep>{SPAN})"),
    ],
    {
        """
        0.2 [DEBUG] Mar  4 10:00:00.200000 Response: ==> REQUEST/RESPONSE (Try=1/0.2s, OpTime=0.2s) -- RESPONSE RECEIVED
               GET https://management.azure.com/subscriptions/s
               RESPONSE Status: 429 Too Many Requests
        0.2 [DEBUG] Mar  4 10:00:00.200000 Retry: End Try #1, Delay=4s
        4.2 [DEBUG] Mar  4 10:00:04.200000 Request: ==> OUTGOING REQUEST (Try=2)
               GET https://management.azure.com/subscriptions/s
        4.5 [DEBUG] Mar  4 10:00:04.500000 Response: ==> REQUEST/RESPONSE (Try=2/250.5ms, OpTime=4.5s) -- REQUEST ERROR
               GET https://management.azure.com/subscriptions/s
        """: [("GET /subscriptions/*", 429, None, 1, 200, None), ("GET /subscriptions/*", None, None, 2, 250.5, 4000)]
    },
)
