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
        # `is_running` is true of the log for as long as any process has this descriptor.
        self.running_lock = os.open(path, os.O_RDONLY)
        fcntl.flock(self.running_lock, fcntl.LOCK_SH)
        self._lock = threading.Lock()
        self._our_lines: deque[range] = deque()  # The byte ranges that we added and `read_logged` must skip.
        self.read_to = 0
        self.failure: OSError | None = None

    def add(self, lines: bytes) -> None:
        """We and the command both append whole lines, so they never tear each other's and stay in time order."""
        if not lines:
            return
        with self._lock:
            try:
                count = os.write(self._file, lines)
            except OSError as error:
                self.failure = error
                return
            end = os.lseek(self._file, 0, os.SEEK_CUR)
            self._our_lines.append(range(end - count, end))

    def read_logged(self) -> bytes:
        """The next bytes that the command has logged, without the lines that we added. Empty if there are none yet."""
        with self._lock:
            while self._our_lines and self._our_lines[0].start == self.read_to:
                self.read_to = self._our_lines.popleft().stop
            count = self._our_lines[0].start - self.read_to if self._our_lines else _READ_BYTES
            logged = os.pread(self._file, min(count, _READ_BYTES), self.read_to)
            self.read_to += len(logged)
            return logged

    def end_line(self) -> None:
        """Ends the half line that a killed command may have left."""
        if os.pread(self._file, 1, max(os.fstat(self._file).st_size - 1, 0)) != b"\n":
            self.add(b"\n")
