"""Writes a recording's logs to one file with secrets masked, while they still grow.

Each invocation's log stays in one piece, so that it reads as if it had run alone. While only the last one grows, the
file is appended to. Otherwise it is written anew and renamed, so a kill at any moment leaves a log that can be read.
"""

import shutil
import time
from pathlib import Path

from pipeline.recording import notes
from pipeline.recording.private_folder import Logs, is_running, overlap_note
from pipeline.scan.scanner import Scanner
from pipeline.scan.secrets import BLOCK_LINES

_READ_BYTES = 8 << 20
_SILENCE_S = 1  # After this long, a note says that the invocation is still running.
_REWRITE_PAUSES = 10  # Writing anew may take a tenth of the time.


class _MaskedCopy:
    """Of one log, beside it."""

    def __init__(self, log: Path) -> None:
        self.log, self.path = log, log.with_suffix(".masked")
        self.path.write_bytes(b"")
        self._read_to = 0
        # A secret may be known only by a line above or below it. So the last lines wait for one more update.
        self._above: list[str] = []
        self._waiting: list[str] = []
        self._settled = 0  # How many of those have waited.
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
                self._write_masked(len(self._waiting) - BLOCK_LINES)
        self._write_masked(len(self._waiting) if is_last else self._settled)
        self._settled = len(self._waiting)

    def note_silence(self) -> None:
        if not self._waiting and time.monotonic() - self._written_at > _SILENCE_S and is_running(self.log):
            self._append(notes.still_running())

    def _write_masked(self, count: int) -> None:
        if count <= 0:
            return
        scan = Scanner().scan([("\n".join(self._above + self._waiting) + "\n").encode()])
        assert scan is not None
        masked = scan.records.filter("is_first")["text"].slice(len(self._above), count)
        self._append(masked.str.join("\n").item().encode() + b"\n")
        self._above = (self._above + self._waiting[:count])[-2 * BLOCK_LINES :]
        self._waiting, self._settled = self._waiting[count:], max(self._settled - count, 0)

    def _append(self, lines: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(lines)
        self._written_at = time.monotonic()


class KeptLog:
    def __init__(self, logs: Logs, path: Path, is_tool: bool) -> None:
        """`is_tool` says whether the recorded command is Terraform itself."""
        self._logs, self._path, self._is_tool = logs, path, is_tool
        self._copies: dict[Path, _MaskedCopy] = {}
        self._written: list[tuple[Path, bytes, int]] | None = None  # Each copy in the file, with its note and size.
        self._next_rewrite = 0.0

    def update(self, is_last: bool = False) -> None:
        for log in self._logs.all():
            if log not in self._copies:
                self._copies[log] = _MaskedCopy(log)
            self._copies[log].update(is_last)
        # A script that only waits for its calls gets no notes, which would have the whole file written anew.
        copies = list(self._copies.values())
        for copy in () if is_last else copies[not self._is_tool and len(copies) > 1 :]:
            copy.note_silence()
        wanted = [(copy.path, overlap_note(log), copy.path.stat().st_size) for log, copy in self._copies.items()]
        written, last = self._written or [], len(self._written or []) - 1
        if written and wanted[:last] == written[:last] and wanted[last][1] == written[last][1] and self._path.exists():
            _append(self._path, [(wanted[last][0], b"", written[last][2]), *_whole(wanted[last + 1 :])])
        elif is_last or time.monotonic() >= self._next_rewrite:
            started, new = time.monotonic(), self._path.with_name(f".{self._path.name}.new")
            try:
                new.write_bytes(b"")
                _append(new, _whole(wanted))
                new.replace(self._path)
            finally:
                new.unlink(missing_ok=True)
            self._next_rewrite = started + _REWRITE_PAUSES * (time.monotonic() - started)
        else:
            return
        self._written = wanted


def _whole(copies: list[tuple[Path, bytes, int]]) -> list[tuple[Path, bytes, int]]:
    return [(path, note, 0) for path, note, _ in copies]


def _append(target: Path, pieces: list[tuple[Path, bytes, int]]) -> None:
    """Each piece is a file from some offset on, with a note to go above it."""
    with target.open("ab") as output:
        for path, note, offset in pieces:
            with path.open("rb") as file:
                file.seek(offset)
                output.write(note)
                shutil.copyfileobj(file, output)
