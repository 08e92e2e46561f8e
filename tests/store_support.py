"""What the tests of the store share."""

import tarfile
from pathlib import Path


def unpacked(number, folder):
    """The store that was written in this format."""
    with tarfile.open(Path(__file__).parent / "stores" / f"format-{number}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "store"


def files_of(folder):
    return {path: path.lstat().st_mtime_ns for path in [folder, *folder.rglob("*")]}
