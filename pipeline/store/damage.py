"""Finds parts that are missing or have changed since their commit, and tells the user how to recover."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import shortage
from pipeline.store.manifest import Manifest, Seal

# `etl rebuild` can derive any other table from `lines`, except `inputs` and `trackers`, which only save reading again.
IRREPLACEABLE = frozenset({"lines", "sources", "locations", "marks", "labels", "issues", "posts", "linked_logs"})
_LISTED = 5


@dataclass(frozen=True)
class Damage:
    part: Path
    seal: Seal
    fault: str

    @property
    def table(self) -> str:
        return self.part.parent.name

    def intact_copy(self) -> Path | None:
        """The same part in another snapshot, if that one is undamaged."""
        root = self.part.parents[3]
        folders = [root / "current", *root.glob("snapshots/*")]
        copies = (folder / self.table / self.part.name for folder in folders)
        return next((copy for copy in copies if not fault_of(copy, self.seal, is_thorough=True)), None)


def fault_of(part: Path, seal: Seal, is_thorough: bool) -> str | None:
    """What is wrong with the part, if anything. The quick check tests its size and Parquet's closing bytes.

    The thorough one also reads it whole, for its checksum.
    """
    try:
        with part.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 4, 0))
            if file.read() != b"PAR1" or seal.size not in (None, size):
                return "is cut short or overwritten"
    except FileNotFoundError:
        return "is missing"
    return "fails its checksum" if is_thorough and seal.crc32 is not None and Seal.of(part) != seal else None


def find_damage(folder: Path, manifest: Manifest, is_thorough: bool = False) -> list[Damage]:
    parts = ((folder / table / name, seal) for table, seals in manifest.parts.items() for name, seal in seals.items())
    return [Damage(part, seal, fault) for part, seal in parts if (fault := fault_of(part, seal, is_thorough))]


def explained(damage: Sequence[Damage]) -> str:
    lines = [f"The store at {damage[0].part.parents[3]} is damaged."]
    lines += [f"  Table `{one.table}`: {one.part} {one.fault}." for one in damage[:_LISTED]]
    if rest := damage[_LISTED:]:
        lines.append(f"  And {len(rest):,} more, in {tables_in(rest)}.")
    lost = [one for one in damage if one.table in IRREPLACEABLE]
    if not lost:
        return "\n".join([*lines, "Nothing is lost: `etl rebuild` restores it from the stored lines."])
    lines.append(f"Nothing can derive {tables_in(lost)}, so writing is stopped. The other tables can still be read.")
    copies = [shlex.join(["cp", str(copy), str(one.part)]) for one in lost if (copy := one.intact_copy())]
    if copies:
        lines += ["The store has intact copies. To recover them:", *(f"  {copy}" for copy in copies)]
    if len(copies) < len(lost):
        lines.append(
            "To recover everything, restore the files from a backup. Without one, `etl rebuild --accept-loss` "
            "keeps all that is intact, and lists the logs to ingest again."
        )
    return "\n".join(lines)


def query_failure(error: Exception, advice: str) -> str:
    """What to tell the user of an error from DuckDB. The view of a damaged table raises the text of `explained`."""
    cause = str(error).partition("\n\nLINE ")[0].strip()
    if re.match("(IO|Out of Memory) Error", cause) and (lacking := shortage(error)):
        return f"The query failed, as {lacking}: {cause.splitlines()[0]}"
    damage = re.search(r"The store at .* is damaged\.\n(?s:.*)", cause)
    return damage[0] if damage else f"{cause}\n{advice}"


def tables_in(damage: Sequence[Damage]) -> str:
    return ", ".join(sorted({f"`{one.table}`" for one in damage}))
