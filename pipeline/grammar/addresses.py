"""Vertex names and resource ids of every era, read into today's spelling."""

import re
from typing import NamedTuple

from pipeline.grammar.caching import remembered

_NAME = r"""(?:\$\{[^} ]*\}|[^ \t.\[\]:()",/*=])+"""  # The earliest releases let an interpolation stand in one.
_KEY = r'\[(?:[0-9]+|"(?:[^"\\]|\\.)*")\]'
_MODULES = rf"(?:module\.{_NAME}(?:{_KEY})?\.)*"
# A resource instance as the console and error messages name it. Both regex engines read this pattern.
RESOURCE = rf"{_MODULES}(?:data\.|ephemeral\.)?[a-z][A-Za-z0-9_-]*\.{_NAME}(?:\.[0-9]+|{_KEY})?"

_VERTEX = re.compile(rf'({_MODULES})((?:[^ "]|"(?:[^"\\]|\\.)*")*)(?: #(\d+))?(?: \((.*)\))?')
_RESOURCE = re.compile(rf"(?:(data|ephemeral|list)\.)?({_NAME})\.{_NAME}(?:\.(\d+)|{_KEY})?")
_KEYS = re.compile(_KEY)
_PROVIDER = re.compile(r'provider(?:\.([\w-]+)|\["[^"]*/([\w-]+)"\])')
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
_BOOKKEEPING = ("prepare state", "clean up state")


class Address(NamedTuple):
    kind: str
    address: str  # `module.net.aws_subnet.a[2]`
    block: str  # The same without any keys: what the configuration declares.
    module: str | None
    mode: str | None
    resource_type: str | None
    suffix: str  # `destroy`, `expand`, `close`, ...
    local: str  # The address within its module: all that errors and steps give up to 0.11.
    plugin: str | None  # The provider that the name implies.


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
    """What follows `root.` on a vertex line up to 0.11, as the vertex's full name and the name its other lines use.

    From 0.4 to 0.8 a subgraph's vertices drop their module, which survives only as a path: `net.aws_subnet.a #1`.
    """
    head, space, tail = name.partition(" ")
    steps = re.findall(r"(?:\$\{[^}]*\}|[^.])+", head) if "${" in head else head.split(".")
    own = next((i for i, step in enumerate(steps) if step == "data" or step in _KINDS), max(len(steps) - 2, 0))
    short = ".".join(steps[own:]) + space + tail
    return (short if short.startswith("module.") else module_prefix(steps[:own]) + short), short


def without_keys(address: str) -> str:
    return _KEYS.sub("", address)


def module_prefix(path: list[str]) -> str:
    return "".join(f"module.{step}." for step in path if step != "root")
