"""What a stack's frames say about the program it ran in and the call it served."""

import re
from collections.abc import Iterable, Sequence

from pipeline.grammar.stacks import Frame

_CORE = r"github\.com/(?:hashicorp/terraform|(?:opentofu|placeholderplaceholderplaceholder)/open(?:tofu|tf))/"
# Providers once imported core's own packages, so only these show that core itself was running.
_CORE_AT_WORK = re.compile(
    _CORE + r"(?:internal/|dag\.|command[./]|backend[./]|lang[./]|config\.|configs\.|plans[./]|states[./]|depgraph\."
    r"|terraform\.(?:\(\*(?:Graph|Context|Eval|Node|Builtin|Interpolater)|Eval))"
)
_PLUGIN_SERVER = re.compile(
    r"Resource(Provider|Provisioner)Server\)|GRPC(Provider|Provisioner)Server\)|\._(Provider|Provisioner)_\w+_Handler"
    r"|hashicorp/terraform-plugin-(?:go|framework|mux|testing)/|hashicorp/terraform-plugin-sdk/"
)
_RPC = re.compile(
    r"(?:ResourceProvi\w+Server|GRPCProvi\w+Server|tf[56]?server\.\(\*server|(?:proto[56]|fw)server\.\(\*Server)\)\.([A-Z]\w+)"
    r"|\._Provi[a-z]+_(\w+)_Handler"
)
# What the old and new SDKs call the same step, for a stack that is cut above the server's frames.
_SDK_STEP = re.compile(
    r"helper/schema\.\(\*(?:Resource|Provider)\)\.(Apply|Refresh|ReadDataApply|SimpleDiff|Diff|Configure)"
)
_PLUGIN_NAME = re.compile(
    r"terraform-(provider|provisioner)-([a-z0-9]+(?:-[a-z][a-z0-9]*)*)|builtin/(provider|provisioner)s/([\w-]+)"
)
_LIBRARY = re.compile(r"hashicorp/(?:terraform|hcl|hil|go-cty)\b|zclconf/go-cty|opentofu/")
# Programs that are built from Terraform's packages, or run beside it.
_FOREIGN = re.compile(
    r"github\.com/(?:gruntwork-io/(terragrunt|terratest)|(?:hashicorp|mitchellh)/(packer|terraform-ls|vault|nomad|consul)[/.]"
    r"(?!api|sdk|helper/)|(pulumi|crossplane|upbound|infracost|runatlantis|terraform-linters|terraform-docs)/"
    r"|[\w-]+/(terraformer|driftctl|terracognita|tfsec|terrascan)/)"
)


def plugin_kind(frames: Sequence[Frame]) -> str | None:
    """`provider` or `provisioner`, if the stack runs under a plugin's server or SDK."""
    for frame in reversed(frames):
        if server := _PLUGIN_SERVER.search(frame.function):
            return (server[1] or server[2] or server[3] or "provider").lower()
    return None


def is_core(frames: Iterable[Frame]) -> bool:
    return any(_CORE_AT_WORK.match(frame.function) for frame in frames)


def core_tool(frames: Sequence[Frame]) -> str | None:
    for frame in frames:
        if _CORE_AT_WORK.match(frame.function):
            return "terraform" if "hashicorp" in frame.function else "opentofu"
    return None


def uses_terraform(frames: Sequence[Frame]) -> bool:
    return any(_LIBRARY.search(frame.function) for frame in frames)


def has_terraform_code(frames: Sequence[Frame]) -> bool:
    return any(re.match(_CORE, frame.function) for frame in frames)


def foreign_program(frames: Sequence[Frame]) -> str | None:
    """Another program, if the stack runs in one. Its frames lie below any of Terraform's that it calls."""
    for frame in reversed(frames):
        if foreign := _FOREIGN.match(frame.function):
            return foreign[1] or foreign[2] or foreign[3] or foreign[4]
        if _CORE_AT_WORK.match(frame.function) or _PLUGIN_SERVER.search(frame.function):
            return None
    return None


def named_plugin(frames: Sequence[Frame]) -> tuple[str, str] | None:
    """The kind and name of the plugin whose code is on the stack."""
    for text in (*(frame.function for frame in reversed(frames)), *(frame.file or "" for frame in reversed(frames))):
        if named := _PLUGIN_NAME.search(text):
            return named[1] or named[3], named[2] or named[4]
    return None


def rpc_served(frames: Sequence[Frame]) -> str | None:
    for pattern in (_RPC, _SDK_STEP):
        for frame in reversed(frames):
            if served := pattern.search(frame.function):
                return served[served.lastindex or 1]
    return None
