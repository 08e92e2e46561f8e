"""Lets each signal reach the command exactly once, since a second interrupt makes Terraform quit at once.

The command stays in our process group, so that the terminal treats it as usual. A signal to the group, such as Ctrl-C,
then reaches it directly. A signal to us alone, such as `kill PID`, must be passed on. No portable system call says
which of the two we got. So we keep a "witness", an idle process in the group: if it got the signal too, so did the
command.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_SETTLING_S = 0.1  # `timeout` signals us and then the group. Waiting this long makes the two count as one.
# Prints the number of each signal that it gets, and a zero byte in answer to each byte on stdin.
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
        self._numbers = [number for number in _FORWARDED if signal.getsignal(number) != signal.SIG_IGN]
        self._received: list[int] = []
        self.has_reached_group = False
        script = [sys.executable, "-I", "-S", "-c", _WITNESS, *(str(int(number)) for number in self._numbers)]
        pipe = subprocess.PIPE
        self._witness = subprocess.Popen(script, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._witnessed()  # It answers once it is ready.

    def catch(self) -> None:
        """From now on the signals are collected, and do not end this process."""
        for number in self._numbers:
            signal.signal(number, lambda number, _: self._received.append(number))

    def pass_on(self, command: subprocess.Popen[bytes]) -> None:
        """Sends the command the signals that we got since the last call and that it did not get itself."""
        if not self._received:
            return
        time.sleep(_SETTLING_S)
        received, witnessed = self.take_received(), self._witnessed()
        self.has_reached_group |= bool(witnessed)
        with suppress(OSError):  # It has ended, or is another user's.
            is_in_our_group = os.getpgid(command.pid) == os.getpgrp()
            for number in received - witnessed if is_in_our_group else received:
                command.send_signal(number)

    def _witnessed(self) -> set[int]:
        """The signals that the whole group got since the last call."""
        questions, answers = self._witness.stdin, self._witness.stdout
        assert questions is not None and answers is not None
        with suppress(OSError):
            questions.write(b"?")
        return {byte[0] for byte in iter(lambda: answers.read(1).strip(b"\0"), b"")}

    def take_received(self) -> set[int]:
        """The signals that we got since the last call."""
        received, self._received = self._received, []
        return set(received)


def start_detached(
    command: Sequence[str], keeps_open: Sequence[int] = (), stderr: int | None = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """Starts a helper that we direct through its stdin, and that holds the descriptors in `keeps_open`.

    In a session of its own, it gets no signal that is meant for the command's group, not even a CI job's SIGKILL.
    """
    return subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=stderr,
        pass_fds=keeps_open,
        start_new_session=True,
    )


def replace_process(command: Sequence[str]) -> NoReturn:
    """Runs the command in place of this process, unrecorded."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], list(command))


def die_of_signal(number: int) -> None:
    """Dies of the signal that the command died of. On Ctrl-C a shell ends its loop only if its child died of SIGINT."""
    if number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
