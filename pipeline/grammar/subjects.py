"""Tells whether a provider's stack is in the code of a given resource type.

Providers name their functions and files after the type, each in its own way. All of these are `aws_db_instance`:

  aws.resourceAwsDbInstanceRead    resource_aws_db_instance.go    db.resourceInstanceRead

When a provider dies with several resources in flight, this helps to tell which one crashed it.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.grammar.binaries import file_name
from pipeline.grammar.caching import remembered
from pipeline.grammar.stacks import Frame

# A word of a name in any style: `DB`, `Instance`, `instance`, `2`.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Words that show a name to be a resource's or a data source's code.
_MARKERS = {"resource", "source", "datasource"}
_NOISE = _MARKERS | {"data", "create", "read", "update", "delete", "import", "state", "context", "func", "go", "gen"}
_NOISE |= {"provider", "server", "put", "upsert", "arm"}  # `resourceArmSubnet` is azurerm_subnet.
# Go's runtime and the plugin SDKs, whose names say nothing about the type.
_SHARED_CODE = re.compile(
    r"^runtime|hashicorp/terraform-plugin-|/helper/|/terraform/(?:terraform|plugin|rpc)\.|golang\.org/"
)


class _Name(NamedTuple):
    words: list[str]
    package: str
    is_marked: bool  # It has one of the _MARKERS.
    is_in_service: bool  # It is under `/service/`, where names recur: `rds.resourceInstance`, `ec2.resourceInstance`.


@remembered
def _names_in(frame: Frame) -> list[_Name]:
    if _SHARED_CODE.search(frame.function):
        return []
    package, _, function = frame.function.rpartition("/")[2].partition(".")
    names = []
    for name in (re.sub(r"\)\..*|\.func.*", "", function), file_name(frame.file or "")):
        words = [word.lower() for word in _WORD.findall(name)]
        kept = [word for word in words if word not in _NOISE]
        names.append(_Name(kept, package, bool(_MARKERS & set(words)), "/service/" in frame.function))
    return names


class Subjects:
    """The function and file names on a plugin's stack, without words such as `resource` and `read` that all have."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        self._names = [name for frame in frames for name in _names_in(frame)]

    def score(self, resource_type: str) -> int:
        """How well the stack fits a type. For `aws_db_instance`:

        - 2 if a name spells the whole type, with or without the provider's prefix: `resourceAwsDbInstanceRead`.
        - 1 if a resource's code is named by the type's last words only: `rds.resourceInstanceRead`.
        - 0 otherwise.
        """
        prefix, *words = resource_type.lower().split("_")
        whole = "".join(words)
        endings = {"".join(words[start:]) for start in range(len(words))}
        best = 0
        for name in self._names:
            spellings = {(joined := "".join(name.words)), joined.removeprefix(prefix)} - {""}
            if any(name.package + spelling == whole for spelling in spellings) or (
                whole in spellings and not name.is_in_service
            ):
                return 2
            best = max(best, name.is_marked and not spellings.isdisjoint(endings))
        return best

    def contradict(self, resource_type: str) -> bool:
        """Whether the stack is in some resource's code, and no such name has a word of this type."""
        prefix, *words = resource_type.lower().split("_")
        marked = ["".join(name.words).removeprefix(prefix) for name in self._names if name.is_marked]
        return any(marked) and bool(words) and not any(word in name for word in words for name in marked)
