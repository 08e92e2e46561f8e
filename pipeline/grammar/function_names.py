"""Reduces a Go function's name to the part that stays the same from build to build.

  example.com/acme/internal.(*Client).List[...].func1.2  ->  Client.List

Type arguments, closure numbers and inlining all change with the compiler or with unrelated edits. If they were kept,
one bug would have several signatures.
"""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple

from pipeline.grammar.caching import remembered
from pipeline.grammar.stacks import Frame, package_of

_MAJOR_VERSION = re.compile(r"[/.]v\d+$")  # `hashicorp/hcl/v2`, `gopkg.in/yaml.v3`
# What the compiler adds to a name: `func·007` (old closures), `Read-fm` (method values), `List-range1` (loop bodies).
_BODY_SUFFIX = re.compile(r"(?:·\d+|-fm|-range\d+)+$")
# A step that names a closure: `func1`, `gowrap1`, or the `2` of a nested one.
_CLOSURE = re.compile(r"(?:func|gowrap|deferwrap)?\d*")
_PACKAGE_LEVEL = (["glob"], ["init"])  # What old and new compilers call the code outside any function.
# `/go/pkg/mod/example.com/acme@v1.2.0/client/list.go`. The groups are the module and the folder within it.
_MODULE_FOLDER = re.compile(r"(?:.*/pkg/mod/)?([^@]+)@v[^/]+(/[^@]+)?/[^/]+$")


class Name(NamedTuple):
    path: str  # The import path of the package that holds its source.
    function: str  # With its receiver's type. Empty for a closure that no function encloses.

    @property
    def package(self) -> str:
        return _last_folder(self.path)


def name_of(frame: Frame, on_stack: Container[str]) -> Name:
    """The frame's function, or for a closure the function that it is written in.

    From Go 1.21, a closure's name starts with each function that its own was inlined into. So
    `(*T).Create.(*T).helper.func1` is written in `T.helper`. `on_stack` has the names of all the stack's functions.
    """
    path, parts, is_closure = _split(frame.function)
    if not is_closure or len(parts) < 2:
        return Name(path, _bare(parts))
    *callers, receiver, function = parts
    is_method = receiver.startswith("(")
    # If the file is in another package than the name says, the function was inlined from there.
    if (home := _module_path(frame.file)) and _last_folder(home) != _last_folder(path):
        return Name(home, _bare([receiver, function] if is_method else [function]))
    # `A.B.func1` is ambiguous: B is a method of the type A, or a function that the function A inlined. B is taken for a
    # method if it is exported and nothing shows that A is a function.
    is_caller = bool(_CLOSURE.fullmatch(receiver)) or [receiver] in _PACKAGE_LEVEL or f"{path}.{receiver}" in on_stack
    is_caller |= bool(callers) and callers[-1].startswith("(")
    is_method |= function[:1].isupper() and not is_caller
    return Name(path, _bare([receiver, function] if is_method else [function]))


@remembered
def _split(function: str) -> tuple[str, tuple[str, ...], bool]:
    """The function's package, the steps of its name without closures and suffixes, and whether it had any."""
    name = function.replace("[...]", "").rpartition("/")[2].partition(".")[2]
    parts = [_BODY_SUFFIX.sub("", part) for part in name.split(".")]
    while parts and _CLOSURE.fullmatch(parts[-1]):
        parts.pop()
    return package_of(function) or "", () if parts in _PACKAGE_LEVEL else tuple(parts), ".".join(parts) != name


def _bare(parts: Sequence[str]) -> str:
    return re.sub(r"[(*)]", "", ".".join(parts))


@remembered
def _module_path(file: str | None) -> str | None:
    """The import path of the package that a file belongs to, if the file is in Go's module cache."""
    folder = _MODULE_FOLDER.match(file or "")
    return folder[1] + (folder[2] or "") if folder else None


@remembered
def _last_folder(path: str) -> str:
    return _MAJOR_VERSION.sub("", path).rpartition("/")[2]
