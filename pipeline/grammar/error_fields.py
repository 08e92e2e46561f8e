"""The values in Terraform's own errors: a changed attribute, a lock's holder, a cycle, a provider to install."""

import re
from typing import NamedTuple

from pipeline.grammar.addresses import RESOURCE

# A value in Go's syntax, whose quoted strings may hold anything: `cty.StringVal("a, but now b")`.
_VALUE = r'(?:"(?:[^"\\]|\\.)*"|[^"])*?'
# `produced an unexpected new value: .tags["a"]: was null, but now cty.StringVal("b").`
# `invalid value for aws_instance.web.tags["a"]: planned value cty.True does not match config value cty.False.`
_CHANGED = re.compile(
    rf"(?:new value: |new value for |invalid value for {RESOURCE})(?P<attribute>[.\[].{{0,500}}?)"
    rf": (?:was|planned value) (?P<was>{_VALUE})"
    rf"(?:, but now|(?P<is_planned> does not match config value)) (?P<now>{_VALUE})\.?(?: This is a|$)"
)
# `cty.StringVal("a")`, `cty.NumberIntVal(3)`, `cty.True`
_SCALAR = re.compile(r"cty\.(?:StringVal|NumberIntVal|NumberFloatVal|MustParseNumberVal)\((.*)\)|cty\.(True|False)")
_EMPTY = {"cty.NullVal": "null", "cty.ListValEmpty": "[]", "cty.SetValEmpty": "[]", "cty.MapValEmpty": "{}"}
# One field of "Lock Info: ID: 1a2b Path: app.tfstate Operation: OperationTypeApply ...". It ends at the next field.
_LOCK_FIELD = r"\b{}: +(\S.*?) +(?:Path|Operation|Who|Version|Created|Info):"
# `Error while installing hashicorp/aws v5.1.0`, `list of available versions for provider hashicorp/aws`
_INSTALLED = re.compile(
    r"(?:while installing|versions for provider|^Incompatible provider version Provider) "
    r"(?:[\w.-]+\.\w+/)?[\w-]+/(?P<name>[\w-]+)(?: v(?P<version>\d[\w.-]*\w))?"
)


class ChangedAttribute(NamedTuple):
    attribute: str
    was: str
    now: str


class Lock(NamedTuple):
    id: str
    who: str | None
    created: str | None
    operation: str | None


class InstalledProvider(NamedTuple):
    name: str
    version: str | None


def read_changed_attribute(text: str) -> ChangedAttribute | None:
    """Reads a "Provider produced inconsistent ..." or "... invalid plan" error.

    For an invalid plan, `was` is the configuration's value and `now` is the planned one.
    """
    if not (found := _CHANGED.search(text)):
        return None
    was, now = (found["now"], found["was"]) if found["is_planned"] else (found["was"], found["now"])
    return ChangedAttribute(found["attribute"], _as_hcl(was), _as_hcl(now))


def _as_hcl(value: str) -> str:
    if scalar := _SCALAR.fullmatch(value):
        return scalar[1] or scalar[2].lower()
    return next((hcl for start, hcl in _EMPTY.items() if value.startswith(start)), value)


def read_lock(text: str) -> Lock | None:
    """Reads who holds the lock from an "Error acquiring the state lock" error that is joined into one line."""
    info = text.partition("Lock Info:")[2] + " Info:"  # So that the last field, too, is followed by another.
    fields = (re.search(_LOCK_FIELD.format(name), info) for name in ("ID", "Who", "Created", "Operation"))
    lock_id, who, created, operation = (field and field[1] for field in fields)
    created = created and re.sub(r"\.\d+| \+0000", "", created)
    return (
        Lock(lock_id, who, created, operation and operation.removeprefix("OperationType").lower()) if lock_id else None
    )


def read_cycle(summary: str) -> list[str]:
    """The members of `Cycle: aws_a.x, aws_b.y["p, q"]`, in Terraform's order. Empty for any other error."""
    members = summary.removeprefix("Cycle: ") if summary.startswith("Cycle: ") else ""
    return [member.strip() for member in re.findall(r'(?:"[^"]*"|[^,"])+', members) if member.strip()]


def read_installed_provider(text: str) -> InstalledProvider | None:
    """The provider that `init` could not install."""
    found = _INSTALLED.search(text)
    return InstalledProvider(found["name"], found["version"]) if found else None
