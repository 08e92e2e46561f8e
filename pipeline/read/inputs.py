"""Lists the files that the user's paths name, by walking folders and listing s3:// prefixes."""

import os
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from pipeline.read.s3 import S3, UNUSABLE_KEY, has_usable_key, list_objects, open_object

STDIN = "-"


class Share(NamedTuple):
    """The members of a large zip that one worker reads."""

    members: range
    unpacked_bytes: int
    of: int  # How many shares the zip has.


@dataclass(frozen=True)
class Input:
    """One file, S3 object, pipe or download, before it is unpacked."""

    path: str
    size: int = 0
    stamp: str | None = None  # Its size and times, so that an unchanged file need not be read again. A pipe has none.
    error: str | None = None  # Why it cannot be read.
    share: Share | None = None
    file: IO[bytes] | None = field(default=None, compare=False)  # Its content, if that was downloaded.
    # False for a file that an issue links to. Anyone can attach one, and could forge issues and verdicts with it.
    may_be_export: bool = True

    @property
    def is_pipe(self) -> bool:
        """Whether it can be read only once, and only by this process."""
        return self.stamp is None and self.error is None

    @property
    def label(self) -> str:
        """The path as text: file names need not be UTF-8."""
        return "<stdin>" if self.path == STDIN else os.fsencode(self.path).decode(errors="replace")

    def open(self) -> IO[bytes]:
        if self.file:
            return self.file
        if self.path == STDIN:
            return open(sys.stdin.fileno(), "rb", closefd=False)
        if self.path.startswith(S3):
            return open_object(self.path)
        return Path(self.path).open("rb")


@dataclass(frozen=True)
class Listing:
    inputs: list[Input]
    missing: list[tuple[str, str]]  # Paths that name nothing, each with the cause.


def list_inputs(paths: Iterable[str | os.PathLike[str]], passed_over: Collection[Path] = ()) -> Listing:
    """Every file once, in a stable order. A walk leaves out `passed_over`: resolved paths, such as the store's."""
    found: dict[str, Input] = {}
    missing = []
    for path in (os.fspath(path) for path in paths):
        try:
            found.update((item.path, item) for item in _expand(path, passed_over))
        except OSError as error:
            missing.append((path, error.strerror or str(error)))
    return Listing(list(found.values()), missing)


def _expand(path: str, passed_over: Collection[Path]) -> Iterable[Input]:
    if path == STDIN:
        return [Input(path)]
    if path.startswith(S3):
        return sorted(map(_s3_input, list_objects(path)), key=lambda item: item.path)
    status = Path(path).stat()
    absolute = os.path.normpath(Path(path).absolute())
    if stat.S_ISDIR(status.st_mode):
        return _walk(Path(absolute), set(), passed_over)
    return [_file_input(absolute, status) if stat.S_ISREG(status.st_mode) else Input(absolute)]


def _file_input(path: str, status: os.stat_result) -> Input:
    return Input(path, status.st_size, f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}")


def _walk(folder: Path, seen: set[Path], passed_over: Collection[Path]) -> Iterator[Input]:
    real = folder.resolve()
    if real in seen:
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield Input(str(folder), error=error.strerror)
        return
    excluded = {path.name for path in passed_over if path.parent == real} | {".git"}
    for entry in entries:
        if entry.name in excluded:
            continue
        try:
            status = entry.stat()
        except OSError as error:
            yield Input(entry.path, error=error.strerror)
            continue
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(Path(entry.path), seen, passed_over)
        elif stat.S_ISREG(status.st_mode):
            yield _file_input(entry.path, status)


def _s3_input(info: Any) -> Input:
    url = S3 + info.path
    if not has_usable_key(url):
        return Input(url, error=UNUSABLE_KEY)
    return Input(url, info.size, f"{info.size}:{info.mtime_ns}")
