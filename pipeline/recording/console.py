"""Copies the command's output to ours, byte for byte and at once. The command reads our stdin directly."""

import os
import select
import termios
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

STDOUT, STDERR = 1, 2
POLL_S = 0.05
_READ_BYTES = 1 << 16
_LAST_READS = 64  # More than it takes to empty a full pipe or terminal.


def write_all(output: int, data: bytes) -> None:
    """If the reader has gone, as `head` does, the data is dropped, so that the command can go on."""
    rest = memoryview(data)
    with suppress(OSError):
        while rest:
            try:
                rest = rest[os.write(output, rest) :]
            except BlockingIOError:
                select.select([], [output], [])


class Channel:
    """What the command writes to in place of our stdout or stderr: a pseudo-terminal for a terminal, else a pipe."""

    def __init__(self, output: int) -> None:
        self._output = output
        self._is_terminal = os.isatty(output)
        self.is_discarded = os.path.samestat(os.fstat(output), Path(os.devnull).stat())
        self._our_end, self.commands_end = os.openpty() if self._is_terminal else os.pipe()
        if self._is_terminal:
            modes = termios.tcgetattr(output)
            modes[1] &= ~termios.OPOST  # The real terminal turns line ends into its own.
            termios.tcsetattr(self.commands_end, termios.TCSANOW, modes)
            self.copy_window_size()

    def copy_window_size(self) -> None:
        if self._is_terminal:
            with suppress(termios.error):
                termios.tcsetwinsize(self._our_end, termios.tcgetwinsize(self._output))

    def show(self, data: bytes) -> None:
        write_all(self._output, data)

    def written(self, has_ended: Callable[[], bool]) -> Iterator[bytes]:
        """Yields what the command writes until it has ended. A process that it leaves behind is not waited for."""
        while not has_ended():
            if self._is_ready():
                if not (data := self._read()):
                    return
                yield data
        for _ in range(_LAST_READS):
            if not (self._is_ready() and (data := self._read())):
                return
            yield data

    def _is_ready(self) -> bool:
        return bool(select.select([self._our_end], [], [], POLL_S)[0])

    def _read(self) -> bytes:
        try:
            return os.read(self._our_end, _READ_BYTES)
        except OSError:  # A pseudo-terminal reports a closed other end by an error.
            return b""


def channels(may_share: bool) -> list[Channel]:
    """One for stdout and one for stderr. If both go to the same place they may share one, which keeps their order."""
    is_shared = may_share and os.path.sameopenfile(STDOUT, STDERR)
    return [Channel(STDOUT)] if is_shared else [Channel(STDOUT), Channel(STDERR)]
