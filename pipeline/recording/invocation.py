"""Runs one command to its end, with its log and console in one file, whatever happens to our part of the work."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from pipeline.recording import notes
from pipeline.recording.console import PAUSE_S, STDERR, Channel, channels
from pipeline.recording.overlaps import Overlaps
from pipeline.recording.own_log import OwnLog, traced
from pipeline.recording.private_folder import note_overlap
from pipeline.recording.private_log import PrivateLog
from pipeline.recording.signals import Signals


class Invocation:
    """All that can fail is set up here, before the command starts."""

    def __init__(
        self,
        log: PrivateLog,
        environment: Mapping[str, str],
        keeps_stdout: bool = True,
        keeps_console: Callable[[], bool] = lambda: True,
    ) -> None:
        """`environment` has the user's own TF_LOG settings. `keeps_console` is asked whenever there are more lines."""
        self._log, self._environment = log, environment
        self._keeps_stdout, self._keeps_console = keeps_stdout, keeps_console
        self._channels = channels() if keeps_stdout else [Channel(STDERR)]
        self.signals = Signals()
        self._own_log, self._overlaps = OwnLog(environment), Overlaps(log.path)
        self._reading, self._ended = threading.Lock(), threading.Event()
        # A reader that stalls holds up only its own thread, and never a signal.
        self._threads = [_started(self._follow_log), *(_started(self._relay, channel) for channel in self._channels)]

    def start(self, command: Sequence[str]) -> subprocess.Popen[bytes]:
        """OSError means that it could not be started."""
        self.signals.catch()
        signal.signal(signal.SIGWINCH, self._fit)
        process = subprocess.Popen(
            command,
            env=traced(self._environment, self._log.path),
            stdout=self._channels[0].commands_end if self._keeps_stdout else None,
            stderr=self._channels[-1].commands_end,
            close_fds=False,  # As for `-var-file=<(...)`. Our own files are not inherited.
        )
        for channel in self._channels:
            os.close(channel.commands_end)
        return process

    def wait(self, process: subprocess.Popen[bytes]) -> bytes:
        """Returns the note of its exit, which belongs below the last of its console."""
        while process.returncode is None:
            self.signals.pass_on(process)
            with suppress(subprocess.TimeoutExpired):
                process.wait(PAUSE_S)
        self.signals.pass_on(process)  # They were meant for the command.
        return notes.exited(process.returncode)

    def finish(self, last_note: bytes) -> None:
        self._ended.set()
        for thread in self._threads:
            thread.join()
        self._catch_up()
        self._own_log.finish()
        self._log.end_line()
        self._log.add(last_note)

    def _fit(self, *_: object) -> None:
        for channel in self._channels:
            channel.fit()

    def _follow_log(self) -> None:
        while not self._ended.wait(PAUSE_S):
            self._catch_up()

    def _catch_up(self) -> None:
        with self._reading, suppress(OSError):
            while logged := self._log.logged():
                if self._overlaps.is_found_after(logged, self._log.read_to):
                    note_overlap(self._log.path)
                self._own_log.add(logged)

    def _relay(self, channel: Channel) -> None:
        line = bytearray()  # A prompt is shown at once, and logged when its line is whole.
        for data in channel.written(self._ended.is_set):
            whole, end, rest = data.rpartition(b"\n")
            if end:
                self._add(bytes(line) + whole + end)
                line.clear()
            line += rest
            self._catch_up()  # The user's own log may go to the same terminal.
            channel.show(data)
        if line:
            self._add(bytes(line) + b"\n")

    def _add(self, lines: bytes) -> None:
        if self._keeps_console():
            self._log.add(lines)


def _started(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
