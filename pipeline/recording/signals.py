"""Lets each signal reach the command exactly once.

The command stays in our process group, so that the terminal treats it as ever. A signal for the group, as Ctrl-C is,
then reaches it without us, and one for us alone must be passed on. Terraform takes a second interrupt as the order to
quit at once, so the difference matters. No portable call tells it, but a witness does: an idle process in the group.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_SETTLING_S = 0.1  # `timeout` signals us and then the group, which counts as once.
_WITNESS = """
import os, signal, sys
os.set_blocking(1, False)
signal.set_wakeup_fd(1)  # Each signal's number is written there.
for number in sys.argv[1:]:
    signal.signal(int(number), lambda *_: None)
while os.read(0, 1):
    os.write(1, b"\\0")
"""


class Signals:
    def __init__(self) -> None:
        # One that we were told to ignore, as by `nohup`, stays ignored for the command too.
        self._numbers = [number for number in _ENDING if signal.getsignal(number) != signal.SIG_IGN]
        self._received: list[int] = []
        self.has_reached_group = False
        script = [sys.executable, "-I", "-S", "-c", _WITNESS, *(str(int(number)) for number in self._numbers)]
        pipe = subprocess.PIPE
        self._witness = subprocess.Popen(script, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._witnessed()  # It answers once it is ready.

    def catch(self) -> None:
        """From now on they do not end us."""
        for number in self._numbers:
            signal.signal(number, lambda number, _: self._received.append(number))

    def pass_on(self, command: subprocess.Popen[bytes]) -> None:
        """Sends the command those that have come since the last call, and have not reached it."""
        if not self._received:
            return
        time.sleep(_SETTLING_S)
        received, witnessed = self.taken(), self._witnessed()
        self.has_reached_group |= bool(witnessed)
        with suppress(OSError):  # It has ended, or is another user's.
            is_in_our_group = os.getpgid(command.pid) == os.getpgrp()
            for number in received - witnessed if is_in_our_group else received:
                command.send_signal(number)

    def _witnessed(self) -> set[int]:
        """Those that the group has had since the last call."""
        questions, answers = self._witness.stdin, self._witness.stdout
        assert questions is not None and answers is not None
        with suppress(OSError):
            questions.write(b"?")
        return {byte[0] for byte in iter(lambda: answers.read(1).strip(b"\0"), b"")}

    def taken(self) -> set[int]:
        """Those that have come since the last call."""
        received, self._received = self._received, []
        return set(received)


def become(command: Sequence[str]) -> NoReturn:
    """Runs the command in our place, unrecorded."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], list(command))


def die_of(number: int) -> None:
    """Ends us as the command ended, since a shell stops a script or a loop only for a child that died of Ctrl-C."""
    if number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
