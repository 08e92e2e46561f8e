"""Writes the file of `etl record --keep-log`: a recording's logs, one after another and masked, while they still grow.

Each invocation's log stays in one piece, so that it reads as if it had run alone. While only the last one grows, the
file is appended to. Otherwise a new file is written and renamed over it, so a kill at any moment leaves a readable log.
"""

import shutil
import time
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pipeline.recording import notes
from pipeline.recording.private_folder import Logs, is_running, overlap_note
from pipeline.scan.scanner import Scanner
from pipeline.scan.secrets import BLOCK_LINES

_READ_BYTES = 8 << 20
_SILENCE_S = 1  # After this long without a line, a note says that the invocation is still running.
_REWRITE_SHARE = 0.1  # Of the time, at most, goes into writing the whole file anew.


class _MaskedCopy:
    """A masked copy of one log, beside it in the private folder.

    Masking a line may depend on its neighbours, as in a PEM block or a `name = "password"` above a `value = ...`.
    So the last lines wait for one more update, and are masked together with the lines above them.
    """

    def __init__(self, log: Path) -> None:
        self.log, self.path = log, log.with_suffix(".masked")
        self.path.write_bytes(b"")
        self._read_to = 0
        self._above: list[str] = []  # The last lines that were written, unmasked.
        self._waiting: list[str] = []
        self._due = 0  # How many of the waiting lines were already there at the last update.
        self._written_at = time.monotonic()

    def update(self, is_last: bool) -> None:
        with self.log.open("rb") as file:
            file.seek(self._read_to)
            size = self.log.stat().st_size
            while self._read_to < size and (data := file.read(_READ_BYTES) + file.readline()):
                if not (data := data if is_last else data[: data.rfind(b"\n") + 1]):
                    break
                self._read_to = file.seek(self._read_to + len(data))
                self._waiting += [line.decode(errors="replace").replace("\0", "") for line in data.splitlines()]
                if self._read_to < size:  # A big backlog is masked piece by piece, to bound memory.
                    self._write_masked(len(self._waiting) - BLOCK_LINES)
        self._write_masked(len(self._waiting) if is_last else max(self._due, len(self._waiting) - BLOCK_LINES))
        self._due = len(self._waiting)

    def note_silence(self) -> None:
        if not self._waiting and time.monotonic() - self._written_at > _SILENCE_S and is_running(self.log):
            self._append(notes.still_running())

    def _write_masked(self, count: int) -> None:
        """Writes the first `count` of the waiting lines."""
        if count <= 0:
            return
        masked = Scanner().masked_text(("\n".join(self._above + self._waiting) + "\n").encode())
        self._append(masked.slice(len(self._above), count).str.join("\n").item().encode() + b"\n")
        self._above = (self._above + self._waiting[:count])[-2 * BLOCK_LINES :]
        self._waiting, self._due = self._waiting[count:], max(self._due - count, 0)

    def _append(self, lines: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(lines)
        self._written_at = time.monotonic()


class _LogInFile(NamedTuple):
    """One invocation's share of the kept log."""

    masked_copy: Path
    note_above: bytes
    size: int


class KeptLog:
    def __init__(self, logs: Logs, path: Path, is_tool: bool) -> None:
        """`is_tool` says whether the recorded command is Terraform itself, and not a script."""
        self._logs, self._path, self._is_tool = logs, path, is_tool
        self._copies: dict[Path, _MaskedCopy] = {}
        self._written: list[_LogInFile] = []
        self._next_rewrite = 0.0

    def update(self, is_last: bool = False) -> None:
        for log in self._logs.all():
            if log not in self._copies:
                self._copies[log] = _MaskedCopy(log)
            self._copies[log].update(is_last)
        if not is_last:
            self._note_silences()
        wanted = [
            _LogInFile(copy.path, overlap_note(log), copy.path.stat().st_size) for log, copy in self._copies.items()
        ]
        if self._can_append(wanted):
            with self._path.open("ab") as output:
                _copy_from(self._written[-1].masked_copy, self._written[-1].size, output)
                _write_logs(wanted[len(self._written) :], output)
            self._written = wanted
        elif is_last or time.monotonic() >= self._next_rewrite:
            self._rewrite(wanted)
            self._written = wanted

    def _note_silences(self) -> None:
        """A script's log is the first, and gets no notes once it has calls: each would force a rewrite."""
        command, *calls = self._copies.values()
        for copy in calls if calls and not self._is_tool else [command, *calls]:
            copy.note_silence()

    def _can_append(self, wanted: list[_LogInFile]) -> bool:
        """Whether nothing has changed above the end of the file's last log."""
        if not (self._written and self._path.exists()):
            return False
        *above, last = self._written
        return wanted[: len(above)] == above and wanted[len(above)].note_above == last.note_above

    def _rewrite(self, logs: list[_LogInFile]) -> None:
        started, new = time.monotonic(), self._path.with_name(f".{self._path.name}.new")
        try:
            with new.open("wb") as output:
                _write_logs(logs, output)
            new.replace(self._path)
        finally:
            new.unlink(missing_ok=True)
        self._next_rewrite = started + (time.monotonic() - started) / _REWRITE_SHARE


def _write_logs(logs: list[_LogInFile], output: BinaryIO) -> None:
    for log in logs:
        output.write(log.note_above)
        _copy_from(log.masked_copy, 0, output)


def _copy_from(path: Path, offset: int, output: BinaryIO) -> None:
    with path.open("rb") as file:
        file.seek(offset)
        shutil.copyfileobj(file, output)
