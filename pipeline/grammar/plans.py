"""What a plan says about one resource, in the console of any era or in the -json stream. Values are never kept.

  # acme_db.main must be replaced                       the comment: the address, the action and perhaps a reason
  # (moved from acme_db.old)                            notes
-/+ resource "acme_db" "main" {
      ~ engine = "5.7" -> "8.0" # forces replacement    the body: attributes and blocks
    }
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pipeline.grammar.addresses import RESOURCE


class Change(NamedTuple):
    address: str
    action: str
    reason: str | None = None
    changed_attributes: list[str] | None = None
    forced_by: list[str] | None = None
    moved_from: str | None = None
    is_import: bool = False
    deposed_key: str | None = None  # Empty for a deposed object whose key is not shown.
    keeps_old_object: bool = False  # A replacement that forgets the old object, and so destroys nothing.
    is_drift: bool = False  # It happened outside Terraform, and is no part of the plan.


# `# acme_db.main must be replaced`, `# acme_db.main (deposed object 1a2b3c4d) will be destroyed`
_COMMENT = re.compile(rf"# (?P<address>{RESOURCE})(?: \(deposed(?: object)? ?(?P<key>[^)]*)\))? (?P<words>.*)")
# The words after the address, with the action and the reason that they mean. The first that fits wins.
_COMMENTS = {
    "will be created": ("create", None),
    "will be updated": ("update", None),
    "will be destroyed": ("delete", None),
    "must be replaced": ("replace", "cannot_update"),
    "is tainted": ("replace", "tainted"),
    "will be replaced, as requested": ("replace", "requested"),
    "will be replaced due to": ("replace", "replace_triggered_by"),
    "will be replaced": ("replace", None),
    "will be read": ("read", None),
    "will be imported": ("import", None),
    "will no longer be managed": ("forget", None),
    "will be removed from": ("forget", None),
    "has moved to": ("move", None),
}
# The same for "Objects have changed outside of Terraform".
_DRIFTS = {"has changed": "update", "has been changed": "update", "has been deleted": "delete"}
# Notes that give a reason, such as "# (because index [2] is out of range for count)". Each maps to the name that the
# -json stream has for it.
_REASONS = {
    "because .* was moved to": "delete_because_no_move_target",
    r"because module\..* is not in configuration": "delete_because_no_module",
    "because .* is not in configuration": "delete_because_no_resource_config",
    "because resource (?:uses|does not use)": "delete_because_wrong_repetition",
    "because index ": "delete_because_count_index",
    "because key ": "delete_because_each_key",
    "because enabled is false": "delete_because_enabled_false",
    "config refers to values not yet known": "read_because_config_unknown",
    "depends on a resource or a module": "read_because_dependency_pending",
    "config will be reloaded": "read_because_check_nested",
}
_REASON = re.compile(rf"# \((?:{'|'.join(f'({note})' for note in _REASONS)})")
_MOVED_FROM = re.compile(r"# \(moved from (.*)\)$")
_IMPORT_NOTES = ("# (imported from", "# (will be imported first", "# imported using")
# `~ engine = "5.7" -> "8.0"`, `+ ingress {`. Tools that post a plan as a Markdown diff write ! for ~:
# `! engine = "8.0"`.
_ATTRIBUTE = re.compile(r"(?:(?P<sign>[+~!-]|-/\+|\+/-) +)?(?P<name>[A-Za-z_][\w-]*) *(?:=|\{|\")")
_TRAILING_COMMENT = re.compile(r' +# [^"]*$')
# `~ engine = "5.7" -> "8.0" # forces replacement`
_FORCES = re.compile(r'# (?:forces|whitespace changes force) replacement[^"]*$')

# Up to 0.11 a plan is flat: `-/+ acme_db.main (new resource required)`, and then a line for each attribute.
_FLAT_HEAD = re.compile(rf"(?P<sign>\S+) (?P<address>{RESOURCE})(?P<notes>.*)")
_FLAT_ACTIONS = {"+": "create", "~": "update", "-": "delete", "-/+": "replace", "<=": "read"}
# `tags.Name: "a" => "b"`, `id: <computed>`
FLAT_ATTRIBUTE = re.compile(r'(?P<name>[a-z_][\w-]*)\S*:(?: +["<]| *"?$)')
# `engine: "5.7" => "5.7"`. A replacement lists the attributes that stay the same too.
_UNCHANGED = re.compile(r'[^"]*: +("(?:[^"\\]|\\.)*") => \1$')


def nesting(line: str) -> int:
    """1 if a line of a body opens a bracket, -1 if it closes one, and 0 if it does both or neither.

    Indents cannot show the depth, since they are lost when a plan is copied from a web page.
    """
    code = _TRAILING_COMMENT.sub("", line) if " # " in line else line
    return code.endswith(("{", "[", "(")) - code.lstrip("+~!- ").startswith(("}", "]", ")"))


def read_change(comment: str, below: Sequence[str]) -> Change | None:
    """Reads a resource's diff as 0.12 and later print it. The caller leaves the text of heredocs out of `below`.

    None if the comment names no known action, as for a deferred change, which is not in the plan.
    """
    if not (head := _COMMENT.match(comment)):
        return None
    address, words = head["address"], head["words"]
    changed, forcing = _attributes(below)
    if action := next((action for start, action in _DRIFTS.items() if words.startswith(start)), None):
        return Change(address, action, changed_attributes=changed, is_drift=True)
    action, reason = next((meant for start, meant in _COMMENTS.items() if words.startswith(start)), (None, None))
    if action is None:
        return None
    notes = [line for line in below[:4] if line.startswith("# ")]
    moved_from = next((moved[1] for note in notes if (moved := _MOVED_FROM.match(note))), None)
    if action == "move":
        address, moved_from = words.removeprefix("has moved to "), address
    if given := next(filter(None, map(_REASON.match, notes)), None):
        reason = reason or list(_REASONS.values())[(given.lastindex or 1) - 1]
    return Change(
        *(address, action, reason, changed, forcing, moved_from),
        is_import=action == "import" or any(note.startswith(_IMPORT_NOTES) for note in notes),
        deposed_key=head["key"],
        keeps_old_object=action == "replace" and "will not be destroyed" in words,
    )


def _attributes(below: Iterable[str]) -> tuple[list[str] | None, list[str] | None]:
    """The top-level attributes and blocks that change, and those that force a replacement. None with no body."""
    changed: dict[str, None] = {}
    forcing: dict[str, None] = {}
    depth, name, has_body = 0, None, False
    for line in below:
        if depth == 1 and (attribute := _ATTRIBUTE.match(line)):
            name = attribute["name"]
            if attribute["sign"]:
                changed[name] = None
        if name and "replacement" in line and _FORCES.search(line):
            forcing[name] = None
        depth += nesting(line)
        has_body |= depth > 0
    return (list(changed), list(forcing)) if has_body else (None, None)


def read_flat_change(first: str, below: Sequence[str]) -> Change | None:
    """Up to 0.11: `-/+ acme_db.main (new resource required)`, and a line for each attribute."""
    if not (head := _FLAT_HEAD.match(first)):
        return None
    action = _FLAT_ACTIONS[head["sign"]]
    named = [(found["name"], line) for line in below if (found := FLAT_ATTRIBUTE.match(line))]
    changed = list(dict.fromkeys(name for name, line in named if not _UNCHANGED.match(line)))
    # Every replacement has `id: "1" => <computed> (forces new resource)`, though `id` is never the cause.
    forcing = list(dict.fromkeys(name for name, line in named if line.endswith("new resource)") and name != "id"))
    reason = "tainted" if "(tainted)" in head["notes"] else "cannot_update" if forcing else None
    return Change(
        head["address"],
        action,
        reason if action == "replace" else None,
        changed if named else None,
        (forcing if action == "replace" else []) if named else None,
        deposed_key="" if "(deposed)" in head["notes"] else None,
    )


def read_change_data(change: Mapping[str, Any], is_drift: bool) -> Change | None:
    """Reads a `planned_change` or `resource_drift` of the -json stream, which lists no attributes.

    The stream says `remove` for a resource that is dropped from the state but not destroyed, which we call `forget`.
    """
    action, reason = "forget" if change["action"] == "remove" else change["action"], change.get("reason")
    if action == "noop" or (is_drift and action not in _DRIFTS.values()):
        return None
    return Change(
        change["resource"]["addr"],
        action,
        None if reason == "unknown" else reason,
        moved_from=change.get("previous_resource", {}).get("addr"),
        is_import="importing" in change,
        is_drift=is_drift,
    )
