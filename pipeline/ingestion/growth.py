"""Finds the stored sources that a file may have grown from, as a `TF_LOG_PATH` file does with each run.

A candidate was stored from the same path, or from a path that the file had before logrotate renamed it. If the file's
first bytes hash to the candidate's id, it has grown from that, and replaces it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from pipeline.read.inputs import Input, list_inputs

if TYPE_CHECKING:  # Workers import this module, and need no DuckDB.
    from pipeline.store.ledger import Ledger


class Earlier(NamedTuple):
    """A stored source that may be an earlier state of a file."""

    source_id: str
    path: str  # Where it was found.
    size: int


class Predecessors:
    def __init__(self, ledger: "Ledger") -> None:
        self._ledger = ledger
        self._by_file: dict[str, dict[str, list[Earlier]]] = defaultdict(dict)  # By file, then by path of a member.
        for path, source_ids in ledger.at_path.items():
            sizes = ((source_id, ledger.sources[source_id]["bytes"]) for source_id in source_ids)
            earlier = [Earlier(source_id, path, size) for source_id, size in sizes if size is not None]
            self._by_file[_file_of(path)][path] = earlier

    def of(self, item: Input) -> Mapping[str, list[Earlier]]:
        """The candidates for the file and for each of its members, by path."""
        found = self._by_file.get(_file_of(item.label), {})
        if rotated := [
            earlier
            for path in (set(_before_rotation(item.label)) if self._by_file else ())
            for earlier in self._by_file.get(path, {}).get(path, ())
            if self._is_gone_from_its_path(earlier)
        ]:
            return found | {item.label: [*found.get(item.label, ()), *rotated]}
        return found

    def _is_gone_from_its_path(self, earlier: Earlier) -> bool:
        """If `tf.log` is still there unchanged, then `tf.log.1` is a copy of it and not its rotation."""
        stamp, source_ids = self._ledger.inputs.get(earlier.path, ("", []))
        return earlier.source_id not in source_ids or not any(
            item.label == earlier.path and stamp.endswith(f":{item.stamp}")
            for item in list_inputs([earlier.path]).inputs
        )


def grown_from(earlier: list[Earlier], ids: Mapping[int, str], size: int) -> tuple[Earlier, ...]:
    """The candidates that the content starts with. `ids` has the ids of its first N bytes, by N."""
    return tuple(one for one in earlier if one.size < size and ids[one.size] == one.source_id)


def _file_of(path: str) -> str:
    return path.partition("!/")[0]


def _before_rotation(path: str) -> Iterator[str]:
    """The paths that a file may have had: `tf.log` for `tf.log.1`, `tf.log-20260102.gz` or `old/tf.log`."""
    folder, _, name = path.rpartition("/")
    stems = [name[: cut.start()] for cut in re.finditer(r"[-._~]|$", name)]
    extensions = ["", *re.findall(r"\.[A-Za-z]+", name)]
    for place in (folder, folder.rpartition("/")[0]):
        yield from (old for stem in stems for end in extensions if (old := f"{place}/{stem}{end}") != path)
