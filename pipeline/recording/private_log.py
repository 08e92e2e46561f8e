"""The unmasked file that a command logs to, and that we add its console lines to."""

import fcntl
import os
import threading
from collections import deque
from pathlib import Path

_READ_BYTES = 1 << 20


class PrivateLog:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600)
        self.held = os.open(path, os.O_RDONLY)  # The log `is_running` for as long as any process has this open.
        fcntl.flock(self.held, fcntl.LOCK_SH)
        self._lock = threading.Lock()
        self._console: deque[range] = deque()  # Where our own lines are, past what has been read.
        self.read_to = 0
        self.failure: OSError | None = None

    def add(self, lines: bytes) -> None:
        """Both we and the command append whole lines, so the file's order is that of their writing."""
        with self._lock:
            try:
                count = os.write(self._file, lines)
            except OSError as error:
                self.failure = error
                return
            end = os.lseek(self._file, 0, os.SEEK_CUR)
            self._console.append(range(end - count, end))

    def logged(self) -> bytes:
        """More of what the command has logged itself. Empty if that is all for now."""
        with self._lock:
            while self._console and self._console[0].start == self.read_to:
                self.read_to = self._console.popleft().stop
            count = self._console[0].start - self.read_to if self._console else _READ_BYTES
            logged = os.pread(self._file, min(count, _READ_BYTES), self.read_to)
            self.read_to += len(logged)
            return logged

    def end_line(self) -> None:
        """A command that is killed may leave half a line."""
        if os.pread(self._file, 1, max(self.size - 1, 0)) != b"\n":
            self.add(b"\n")

    @property
    def size(self) -> int:
        return os.fstat(self._file).st_size
