"""Notices when two copies of a store were changed apart, and one was then synced over the other.

Say that both copies of a store at snapshot 4 ingest a log. Each makes a `snapshots/5`. After `rsync a/ b/`, that folder
has the parts of both commits but the manifest of only one. If `a` went on to 6, the folder looks like a mere earlier
state, and would be deleted in time, along with `b`'s log.

To notice this, commits need ids. Each commit writes the table `sources` as one part with a new random name, which no
sync overwrites. So that name is the id, also in a store of an older release. Each snapshot lists the commits that it
descends from in `history-ID.txt`. A commit on disk that the latest snapshot does not list is "foreign".

Not noticed are `rsync --delete`, which leaves nothing of the other copy; a commit older than those remembered; and,
if a release that writes no history made the latest commit, copies that have no snapshot number in common.
"""

import shlex
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from pipeline.store.manifest import Manifest
from pipeline.store.snapshots import Store

_ID_LENGTH = 8
_REMEMBERED = 1000  # How many commits a history lists. Any older snapshot counts as our own.


class Commit(NamedTuple):
    snapshot: int
    id: str

    @classmethod
    def of(cls, manifest: Manifest) -> "Commit":
        return cls(manifest.snapshot, min(manifest.parts.get("sources", ()), default="unknown")[:_ID_LENGTH])


def commits_in(store: Store, snapshot: int) -> list[Commit]:
    """The commits in a snapshot's folder. There are several only if copies were synced."""
    return [Commit(snapshot, part.name[:_ID_LENGTH]) for part in store.folder(snapshot).glob("sources/*.parquet")]


def write_history(folder: Path, commit: Commit, earlier: Collection[Commit]) -> None:
    kept = sorted({*earlier, commit})[-_REMEMBERED:]
    _file(folder, commit).write_text("".join(f"{one.snapshot} {one.id}\n" for one in kept), "utf-8")


def history_of(store: Store, commit: Commit) -> set[Commit]:
    """The commit and those that it descends from. Empty if an older release made it, or the file is damaged."""
    try:
        lines = _file(store.folder(commit.snapshot), commit).read_text("utf-8").splitlines()
        history = {Commit(int(snapshot), commit_id) for snapshot, commit_id in map(str.split, lines)}
    except (FileNotFoundError, ValueError):
        return set()
    return history if commit in history else set()


def own_history(store: Store) -> set[Commit]:
    """The commits that the latest snapshot descends from.

    An older release writes no history. Then each earlier folder that holds just one commit counts as our own.
    """
    latest = Commit.of(store.manifest())
    if history := history_of(store, latest):
        return history
    found = {snapshot: commits_in(store, snapshot) for snapshot in store.snapshots() if snapshot < latest.snapshot}
    own = [ones[0] if len(ones) == 1 else Commit(snapshot, "unknown") for snapshot, ones in found.items()]
    last_recorded = next(filter(None, (history_of(store, commit) for commit in reversed(own))), set())
    return {latest, *own, *last_recorded}


def foreign_commits(store: Store) -> list[Commit]:
    """The commits on disk that the latest snapshot does not descend from, the highest number first."""
    if (latest := store.latest()) is None:
        return []
    history = own_history(store)
    remembered = range(min(history).snapshot, latest + 1)
    on_disk = {commit for number in store.snapshots() if number in remembered for commit in commits_in(store, number)}
    return sorted(on_disk - history, reverse=True)


def divergence_notice(store: Store, program: str = "etl") -> str | None:
    """What to tell the user, if the store holds another copy's commits."""
    if not foreign_commits(store):
        return None
    command = shlex.join([program, "ingest", str(store.root), "--store", str(store.root)])
    return (
        f"Two copies of the store at {store.root} were changed apart, and then one was synced over the other. "
        "Answers lack one copy's changes, and other readers may see rows twice. Nothing is lost. "
        f"To keep both, run: {command}"
    )


def _file(folder: Path, commit: Commit) -> Path:
    return folder / f"history-{commit.id}.txt"
