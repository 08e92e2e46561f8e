"""Reads a resource address or a vertex name of any release into its parts, in today's spelling.

  module.net.aws_subnet.a[2] (destroy)    a vertex of today's graph
  aws_subnet.a #2 (destroy)               the same instance's vertex from 0.4 to 0.8
  aws_subnet.a.2                          the same instance in errors and on the console, up to 0.11

All three have the `local` address `aws_subnet.a[2]`, so that the lines about one instance can be joined.
"""

import re
from typing import NamedTuple

from pipeline.grammar.caching import remembered

# One step of an address: `aws_subnet`. The earliest releases allowed an interpolation in it: `web-${var.env}`.
_NAME = r"""(?:\$\{[^} ]*\}|[^ \t.\[\]:()",/*=])+"""
_KEY = r'\[(?:[0-9]+|"(?:[^"\\]|\\.)*")\]'  # `[2]` or `["eu"]`
_MODULES = rf"(?:module\.{_NAME}(?:{_KEY})?\.)*"  # `module.net["eu"].module.subnets.`, or nothing.
# A resource instance as the console and errors name it: `module.net.data.aws_ami.a["x"]`, `aws_subnet.a.2`.
# Polars uses this pattern too, so it must not have look-arounds or anything else that only Python supports.
RESOURCE = rf"{_MODULES}(?:data\.|ephemeral\.)?[a-z][A-Za-z0-9_-]*\.{_NAME}(?:\.[0-9]+|{_KEY})?"

# `module.net.aws_subnet.a #2 (destroy)`. The groups are the modules, the name, the old index and the suffix.
_VERTEX = re.compile(rf'({_MODULES})((?:[^ "]|"(?:[^"\\]|\\.)*")*)(?: #(\d+))?(?: \((.*)\))?')
# `data.aws_ami.a.2`. The groups are the mode, the resource type and the old index.
_RESOURCE = re.compile(rf"(?:(data|ephemeral|list)\.)?({_NAME})\.{_NAME}(?:\.(\d+)|{_KEY})?")
_KEYS = re.compile(_KEY)
# `provider.aws` up to 0.12, then `provider["registry.terraform.io/hashicorp/aws"]`.
_PROVIDER = re.compile(r'provider(?:\.([\w-]+)|\["[^"]*/([\w-]+)"\])')
# The kind of vertex, by the first step of its name.
_KINDS = {
    "var": "variable",
    "local": "local",
    "output": "output",
    "provider": "provider",
    "provisioner": "provisioner",
    "module": "module",
    "check": "check",
    "action": "action",
    "root": "root",
    "meta": "bookkeeping",
}
KINDS = ("resource", *_KINDS.values())
# In 0.12, "aws_subnet.a (prepare state)" has a resource's name, but does no work on the resource.
_BOOKKEEPING = ("prepare state", "clean up state")


class Address(NamedTuple):
    kind: str
    address: str  # `module.net.aws_subnet.a[2]`
    block: str  # The same without any keys: what the configuration declares.
    module: str | None  # `module.net`
    mode: str | None  # Of a resource: `managed`, `data`, `ephemeral` or `list`.
    resource_type: str | None
    suffix: str  # `destroy`, `expand`, `close`, ...
    local: str  # `aws_subnet.a[2]`, without the module. Up to 0.11, errors and step lines give no more than this.
    plugin: str | None  # The provider that the name implies: `aws`.


@remembered
def read_address(name: str) -> Address:
    parts = _VERTEX.fullmatch(name)
    if parts is None:
        return Address("bookkeeping", name, name, None, None, None, "", name, None)
    modules, rest, index, suffix = parts.groups("")
    kind = _KINDS.get(rest.partition(".")[0].partition("[")[0], "bookkeeping")
    mode = resource_type = None
    if kind == "bookkeeping" and not rest.startswith("meta.") and (resource := _RESOURCE.fullmatch(rest)):
        kind = "bookkeeping" if suffix in _BOOKKEEPING else "resource"
        mode, resource_type = resource[1] or "managed", resource[2]
        if resource[3]:
            rest, index = rest.rpartition(".")[0], resource[3]
    address = f"{modules}{rest}[{index}]" if index else modules + rest
    block = without_keys(address) if "[" in address and kind != "provider" else address
    local = address.removeprefix(modules)
    provider = _PROVIDER.match(local)
    plugin = resource_type.partition("_")[0] if resource_type else provider and (provider[1] or provider[2])
    return Address(kind, address, block, modules[:-1] or None, mode, resource_type, suffix, local, plugin)


@remembered
def split_path(name: str) -> tuple[str, str]:
    """Reads what follows `root.` on a vertex line up to 0.11. Returns the name with and without its module.

      net.aws_subnet.a #1  ->  ("module.net.aws_subnet.a #1", "aws_subnet.a #1")

    From 0.4 to 0.8 the vertices of a subgraph have no module in their name. Only the path in front of the name shows
    it, and the vertex's other lines use the name alone.
    """
    head, space, tail = name.partition(" ")
    steps = re.findall(r"(?:\$\{[^}]*\}|[^.])+", head) if "${" in head else head.split(".")
    # The name starts at a keyword such as `var` or `module`. With none, it is the last two steps: type and name.
    own = next((i for i, step in enumerate(steps) if step == "data" or step in _KINDS), max(len(steps) - 2, 0))
    short = ".".join(steps[own:]) + space + tail
    return (short if short.startswith("module.") else module_prefix(steps[:own]) + short), short


def without_keys(address: str) -> str:
    return _KEYS.sub("", address)


def module_prefix(path: list[str]) -> str:
    """`module.net.module.subnets.` for the module path `["root", "net", "subnets"]`."""
    return "".join(f"module.{step}." for step in path if step != "root")
