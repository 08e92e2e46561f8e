"""Reads from a stack's frames which program crashed (Terraform, a plugin or another), and which RPC it served.

The frames come innermost first. The outermost ones show best whose program it is, so most searches start there.
"""

import re
from collections.abc import Iterable, Sequence

from pipeline.grammar.stacks import Frame

# `github.com/hashicorp/terraform/`. OpenTofu's first builds had a placeholder for their organization.
_CORE = r"github\.com/(?:hashicorp/terraform|(?:opentofu|placeholderplaceholderplaceholder)/open(?:tofu|tf))/"
# `github.com/hashicorp/terraform/dag.(*Walker).walkVertex`. Old providers import some of Terraform's packages, such as
# helper/schema, so only the packages and types listed here show that Terraform itself was running.
_CORE_ONLY = re.compile(
    _CORE + r"(?:internal/|dag\.|command[./]|backend[./]|lang[./]|config\.|configs\.|plans[./]|states[./]|depgraph\."
    r"|terraform\.(?:\(\*(?:Graph|Context|Eval|Node|Builtin|Interpolater)|Eval))"
)
# Code that runs only in a plugin: `plugin.(*ResourceProviderServer).Apply`, `tfplugin5._Provider_ReadResource_Handler`,
# `github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema`.
_PLUGIN_SERVER = re.compile(
    r"Resource(Provider|Provisioner)Server\)|GRPC(Provider|Provisioner)Server\)|\._(Provider|Provisioner)_\w+_Handler"
    r"|hashicorp/terraform-plugin-(?:go|framework|mux|testing)/|hashicorp/terraform-plugin-sdk/"
)
# The frame that serves an RPC: `schema.(*GRPCProviderServer).ReadResource`, `tf5server.(*server).ReadResource`,
# `tfplugin5._Provider_ReadResource_Handler`.
_RPC = re.compile(
    r"(?:ResourceProvi\w+Server|GRPCProvi\w+Server|tf[56]?server\.\(\*server|(?:proto[56]|fw)server\.\(\*Server)\)\.([A-Z]\w+)"
    r"|\._Provi[a-z]+_(\w+)_Handler"
)
# `helper/schema.(*Resource).Apply`. This tells the RPC when the stack is cut off before the server's frames.
_SDK_STEP = re.compile(
    r"helper/schema\.\(\*(?:Resource|Provider)\)\.(Apply|Refresh|ReadDataApply|SimpleDiff|Diff|Configure)"
)
# `github.com/acme/terraform-provider-acme/internal`, `github.com/hashicorp/terraform/builtin/providers/aws`
_PLUGIN_NAME = re.compile(
    r"terraform-(provider|provisioner)-([a-z0-9]+(?:-[a-z][a-z0-9]*)*)|builtin/(provider|provisioner)s/([\w-]+)"
)
# Terraform, its plugin SDKs, and the libraries of its language: `github.com/hashicorp/hcl/v2`.
_LIBRARY = re.compile(r"hashicorp/(?:terraform|hcl|hil|go-cty)\b|zclconf/go-cty|opentofu/")
# Programs that are built from Terraform's packages, or run beside it: `github.com/gruntwork-io/terragrunt/cli`. The API
# clients of Vault, Nomad and Consul do not count, since providers import them.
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
    return any(_CORE_ONLY.match(frame.function) for frame in frames)


def core_tool(frames: Sequence[Frame]) -> str | None:
    """`terraform` or `opentofu`, if the stack runs in one of them."""
    for frame in frames:
        if _CORE_ONLY.match(frame.function):
            return "terraform" if "hashicorp" in frame.function else "opentofu"
    return None


def uses_terraform(frames: Sequence[Frame]) -> bool:
    """Whether any frame is in Terraform or a related library, which other programs may import too."""
    return any(_LIBRARY.search(frame.function) for frame in frames)


def has_terraform_code(frames: Sequence[Frame]) -> bool:
    """Whether any frame is from Terraform's or OpenTofu's repository, even in a package that plugins import."""
    return any(re.match(_CORE, frame.function) for frame in frames)


def foreign_program(frames: Sequence[Frame]) -> str | None:
    """The name of the other program that the stack runs in, such as `terragrunt`.

    Such a program may call Terraform's code, and Terraform may call a library of theirs. The outermost frame decides.
    """
    for frame in reversed(frames):
        if foreign := _FOREIGN.match(frame.function):
            return foreign[1] or foreign[2] or foreign[3] or foreign[4]
        if _CORE_ONLY.match(frame.function) or _PLUGIN_SERVER.search(frame.function):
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
