"""The folder of a recording's unmasked logs: the command's own, and one for each call of the tool that it makes."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from pipeline.recording import notes

# Deletes the folder when we are gone, even by SIGKILL, unless we have written to it to keep the log.
_SWEEPER = "import shutil, sys; sys.stdin.read() or shutil.rmtree(sys.argv[1], ignore_errors=True)"


class Logs:
    """Where things are in the folder. Each process of a recording finds the others' logs through this."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.of_command = folder / "command.log"
        self.joined = folder / "joined.log"
        self.masked = folder / "masked.log"

    def new_call(self, started_ns: int) -> Path:
        return self.folder / f"call-{started_ns:020}-{os.getpid()}.log"

    def calls(self) -> list[Path]:
        """In the order of their starts."""
        return sorted(self.folder.glob("call-*.log"))

    def all(self) -> list[Path]:
        return [self.of_command, *self.calls()]

    def join(self) -> Path:
        """All the logs in one file, one after another."""
        if self.all() == [self.of_command] and not overlap_note(self.of_command):
            return self.of_command
        with self.joined.open("wb") as joined:
            for log in self.all():
                with log.open("rb") as file:
                    joined.write(overlap_note(log))
                    shutil.copyfileobj(file, joined)
                    file.seek(max(file.tell() - 1, 0))
                    joined.write(b"\n" if file.read(1).strip(b"\n") else b"")  # It may still be in mid-line.
        return self.joined


def note_overlap(log: Path) -> None:
    """The note must come above the log, so it waits in a file beside it."""
    log.with_suffix(".overlap").write_bytes(notes.overlapping())


def overlap_note(log: Path) -> bytes:
    note = log.with_suffix(".overlap")
    return note.read_bytes() if note.exists() else b""


def is_running(log: Path) -> bool:
    """Whoever records a log holds a lock on it."""
    with log.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class PrivateFolder(Logs):
    def __init__(self) -> None:
        super().__init__(Path(tempfile.mkdtemp(prefix="etl-record-")).resolve())  # Only its owner can enter it.
        self._sweeper = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _SWEEPER, self.folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._sweeper.stdin is not None
        self.lease = self._sweeper.stdin.fileno()  # The folder is swept once no process has this open.

    def keep_only(self, logs: list[Path]) -> None:
        for path in set(self.folder.iterdir()) - set(logs):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        with suppress(OSError):
            os.write(self.lease, b"keep")

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
