"""Calls to a provider, as core logs them (0.12+) and as the provider's library does."""

from pipeline.scan.events import Event
from pipeline.scan.shapes import Shape


class RpcCalled(Event):
    rpc: str


class RpcFailed(Event):
    rpc: str
    error: str


class ReadDeferred(Event):
    """A data source will be read during the apply. Below TRACE, no other log line shows that."""

    plugin: str


class PipeRelayed(Event):
    """What a plugin wrote straight to its stdout or stderr, which core logs in pieces of 1,024 bytes."""


class RequestEvent(Event):
    request_id: str | None


class RequestReceived(RequestEvent):
    rpc: str | None
    resource_type: str | None
    provider_address: str | None


class RequestMentioned(RequestReceived):
    """The first record below TRACE to carry an RPC's id. Any record may, so it is read with the HTTP traffic."""


class RequestAnswered(RequestEvent):
    duration_ms: int | None
    error_count: int | None


class RequestDiagnosed(RequestEvent):
    """A provider's own record of a diagnostic in its response. Its text is still escaped, and names no address."""

    summary: str | None
    detail: str | None
    attribute: str | None
    resource_type: str | None
    provider_address: str | None


class RequestFailed(RequestDiagnosed):
    pass


class RequestWarned(RequestDiagnosed):
    pass


class RequestServed(RequestEvent):
    """Also written while a panic unwinds the handler."""


CORE_SHAPES = (
    Shape(
        RpcCalled,
        # With a colon after the name, the line is about a call already made. Core misspells its own prefix in places,
        # as "GRPCProvide.v6" and "GRPCProvider6".
        r"GRPCProvider?(?:\.v6|6)?: (?P<rpc>(?:[A-Z]|get)[A-Za-z]+)(?:$|=)",
        {"GRPCProvider.v6: ReadResource": ("ReadResource",), "GRPCProvider: CallFunction=f": ("CallFunction",)},
    ),
    Shape(
        RpcFailed,
        r'plugin6?\.\(\*GRPCProvi\w+\)\.(?P<rpc>\w+): error="?(?P<error>.*?)"?$',
        {'plugin.(*GRPCProvider).ReadResource: error="rpc error: code"': ("ReadResource", "rpc error: code")},
    ),
    Shape(
        ReadDeferred,
        r'ProviderTransformer: "(?:module\.\S+\.)?data\.(?P<plugin>[a-z0-9]+)\S* \(\*\w+\.NodeApplyable',
        {'ProviderTransformer: "data.acme_zone.a" (*tofu.NodeApplyableResourceInstance) needs provider': ("acme",)},
    ),
    Shape(PipeRelayed, "unexpected data: ", {'unexpected data: example/acme:stderr="{"@level":': ()}, is_proof=False),
)

_REQUEST = {"request_id": "tf_req_id"}
RPC_FIELDS = {
    **_REQUEST,
    "rpc": "tf_rpc",
    "resource_type": "tf_(?:resource|data_source|ephemeral_resource|list_resource|action|state_store)_type",
    "provider_address": "tf_provider_addr",
}
_DIAGNOSTIC_FIELDS = {
    **_REQUEST,
    "summary": "diagnostic_summary|function_error_text|error",
    "detail": "diagnostic_detail",
    "attribute": "diagnostic_attribute",
    "resource_type": RPC_FIELDS["resource_type"],
    "provider_address": RPC_FIELDS["provider_address"],
}

PROVIDER_SHAPES = (
    Shape(
        RequestReceived,
        "Received request:",
        {
            "Received request: tf_rpc=ReadResource tf_resource_type=acme_widget tf_req_id=1 tf_provider_addr=x/acme": (
                "1",
                "ReadResource",
                "acme_widget",
                "x/acme",
            )
        },
        fields=RPC_FIELDS,
        is_frequent=True,
    ),
    Shape(
        RequestAnswered,
        "Received downstream response:",
        {"Received downstream response: diagnostic_error_count=0 tf_req_duration_ms=9 tf_req_id=1": ("1", 9, 0)},
        fields={**_REQUEST, "duration_ms": "tf_req_duration_ms", "error_count": "diagnostic_error_count"},
        is_frequent=True,
    ),
    Shape(RequestServed, "Served request:", {"Served request: tf_req_id=1": ("1",)}, fields=_REQUEST, is_frequent=True),
    Shape(
        # terraform-plugin-go before 0.10 logs this for a response. The SDK logs the same words under another @module.
        RequestAnswered,
        r"Called downstream:.* @module=sdk\.proto",
        {"Called downstream: tf_req_id=1 @module=sdk.proto": ("1",)},
        fields=_REQUEST,
    ),
    Shape(
        RequestFailed,
        "Response contains (?:error diagnostic|function error):"
        "|Error (?:from downstream|sending (?:event|state byte chunk)):",
        {'Response contains error diagnostic: diagnostic_summary="no" tf_req_id=1': ("1", "no", *[None] * 4)},
        fields=_DIAGNOSTIC_FIELDS,
    ),
    Shape(
        RequestWarned,
        "Response contains warning diagnostic:",
        {"Response contains warning diagnostic: diagnostic_summary=Old": (None, "Old", *[None] * 4)},
        fields=_DIAGNOSTIC_FIELDS,
    ),
)
