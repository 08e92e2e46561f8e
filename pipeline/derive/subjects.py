"""Whether a stack names a resource type. Providers name functions and files after the type, each in its own way."""

import re
from collections.abc import Sequence

from pipeline.parse.binaries import file_name
from pipeline.parse.stacks import Frame

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_MARKERS = {"resource", "source", "datasource"}
_NOISE = _MARKERS | {"data", "create", "read", "update", "delete", "import", "state", "context", "func", "go", "gen"}
_NOISE |= {"provider", "server"}
_SHARED_CODE = re.compile(
    r"^runtime|hashicorp/terraform-plugin-|/helper/|/terraform/(?:terraform|plugin|rpc)\.|golang\.org/"
)


class Subjects:
    """The names on a plugin's stack, less the words that every resource's code has."""

    def __init__(self, frames: Sequence[Frame]) -> None:
        self._names: list[tuple[list[str], str, bool]] = []  # Words, package, and whether it is a resource's code.
        for frame in frames:
            if not _SHARED_CODE.search(frame.function):
                package, _, function = frame.function.rpartition("/")[2].partition(".")
                for name in (re.sub(r"\)\..*|\.func.*", "", function), file_name(frame.file or "")):
                    words = [word.lower() for word in _WORD.findall(name)]
                    self._names.append(([w for w in words if w not in _NOISE], package, bool(_MARKERS & set(words))))

    def score(self, resource_type: str) -> int:
        """3 if a name is the type's, 2 if with its package, 1 if it is the type's last words, else 0."""
        prefix, *words = resource_type.lower().split("_")
        whole = "".join(words)
        endings = {"".join(words[start:]) for start in range(1, len(words))}
        best = 0
        for name, package, is_marked in self._names:
            joined = "".join(name).removeprefix(prefix).removeprefix("arm" if prefix == "azurerm" else "")
            if joined:
                best = max(
                    best, 3 if joined == whole else 2 if package + joined == whole else is_marked and joined in endings
                )
        return best

    def contradict(self, resource_type: str) -> bool:
        """Whether the stack runs some resource's code, and that shares no word with this type."""
        prefix, *words = resource_type.lower().split("_")
        marked = ["".join(name).removeprefix(prefix) for name, _, is_marked in self._names if is_marked]
        return any(marked) and bool(words) and not any(word in name for word in words for name in marked)
