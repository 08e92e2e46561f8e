"""The temporary folder with a recording's unmasked logs: the command's own, and one for each call that it makes."""

import fcntl
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from pipeline.recording import notes
from pipeline.recording.signals import start_detached

# A shell that deletes the folder once its stdin closes, which happens even if we get SIGKILL. A line on stdin stops it.
_CLEANER = 'read _ || command -p rm -rf -- "$1"'


class Logs:
    """The names of the files in the folder. The processes of a recording find each other's logs by them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.of_command = folder / "command.log"
        self.printed = folder / "printed.txt"  # See `script_console.py`.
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
        if not self.calls() and not overlap_note(self.of_command):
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
    """The note belongs above a log that is already being written, so it waits in its own file until `join`."""
    log.with_suffix(".overlap").write_bytes(notes.overlapping())


def overlap_note(log: Path) -> bytes:
    note = log.with_suffix(".overlap")
    return note.read_bytes() if note.exists() else b""


def is_running(log: Path) -> bool:
    """Whether the log's invocation is still running. Its recorder holds a lock on the log until then."""
    with log.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class PrivateFolder(Logs):
    """Makes the folder, and sees to it that the folder is deleted however we end."""

    def __init__(self) -> None:
        super().__init__(Path(tempfile.mkdtemp(prefix="etl-record-")).resolve())  # Only its owner can enter it.
        self._cleaner = start_detached(["/bin/sh", "-c", _CLEANER, "sh", str(self.folder)])
        assert self._cleaner.stdin is not None
        self.keep_alive = self._cleaner.stdin.fileno()  # The folder is deleted once no process has this open.

    def keep_only(self, logs: list[Path]) -> None:
        """Leaves these files for the user after we have ended, and deletes the rest."""
        for path in set(self.folder.iterdir()) - set(logs):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        with suppress(OSError):
            os.write(self.keep_alive, b"keep\n")

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
