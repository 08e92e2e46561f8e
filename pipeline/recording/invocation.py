"""Runs one process to its end, and adds its console to the file that it logs to."""

import os
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from pipeline.recording import notes
from pipeline.recording.console import POLL_S, Channel, channels
from pipeline.recording.overlaps import Overlaps
from pipeline.recording.private_folder import note_overlap
from pipeline.recording.private_log import PrivateLog
from pipeline.recording.signals import Signals
from pipeline.recording.user_log import UserLog, with_trace_log


class Invocation:
    """Everything that can fail is set up before the process starts, so that our failure never cuts an apply short."""

    def __init__(
        self,
        log: PrivateLog,
        environment: Mapping[str, str],
        stores_stdout: bool = True,
        lines_to_store: Callable[[bytes], bytes] = lambda lines: lines,
        on_printed: Callable[[bytes, bool], None] = lambda output, is_withheld: None,
    ) -> None:
        """`environment` has the user's own `TF_LOG*` variables. `lines_to_store` filters the console.

        `on_printed` gets all that our caller can read, and whether that is stdout which is withheld from the log.
        """
        self._log, self._environment = log, environment
        self._lines_to_store, self._on_printed = lines_to_store, on_printed
        self._channels = channels(may_share=stores_stdout)
        self._withheld = None if stores_stdout else self._channels[0]
        self.signals = Signals()
        self._user_log = UserLog(environment, before_write=lambda lines: on_printed(lines, False))
        self._overlaps = Overlaps(log.path)
        self._reading, self._ended = threading.Lock(), threading.Event()
        # If whoever reads our output stalls, that blocks only one of these threads, and signals are still passed on.
        self._threads = [_started(self._follow_log), *(_started(self._relay, channel) for channel in self._channels)]

    def start(self, command: Sequence[str]) -> subprocess.Popen[bytes]:
        """OSError means that it could not be started."""
        self.signals.catch()
        signal.signal(signal.SIGWINCH, self._copy_window_size)
        process = subprocess.Popen(
            command,
            env=with_trace_log(self._environment, self._log.path),
            stdout=self._channels[0].commands_end,
            stderr=self._channels[-1].commands_end,
            close_fds=False,  # `-var-file=<(...)` needs the descriptors that we inherited. Our own close at exec.
        )
        for channel in self._channels:
            os.close(channel.commands_end)
        return process

    def wait(self, process: subprocess.Popen[bytes]) -> bytes:
        """Returns the note of the exit, timed now. `finish` writes it, below the last lines of the console."""
        while process.returncode is None:
            self.signals.pass_on(process)
            with suppress(subprocess.TimeoutExpired):
                process.wait(POLL_S)
        self.signals.pass_on(process)  # Any that are left were for the process, and must not interrupt the storing.
        return notes.exited(process.returncode)

    def finish(self, last_note: bytes) -> None:
        self._ended.set()
        for thread in self._threads:
            thread.join()
        self._read_new_log_lines()
        self._user_log.finish()
        self._log.end_line()
        self._log.add(last_note)

    def _copy_window_size(self, *_: object) -> None:
        for channel in self._channels:
            channel.copy_window_size()

    def _follow_log(self) -> None:
        while not self._ended.wait(POLL_S):
            self._read_new_log_lines()

    def _read_new_log_lines(self) -> None:
        with self._reading, suppress(OSError):
            while logged := self._log.read_logged():
                if self._overlaps.is_found_after(logged, self._log.read_to):
                    note_overlap(self._log.path)
                self._user_log.add(logged)

    def _relay(self, channel: Channel) -> None:
        line = bytearray()  # A prompt is shown at once, and logged when its line is whole.
        for data in channel.written(self._ended.is_set):
            whole, end, rest = data.rpartition(b"\n")
            if end:
                self._store(channel, bytes(line) + whole + end)
                line.clear()
            line += rest
            self._read_new_log_lines()  # The user's log may go to the same terminal, and its lines came first.
            channel.show(data)
        if line:
            self._store(channel, bytes(line))

    def _store(self, channel: Channel, output: bytes) -> None:
        if not channel.is_discarded:
            self._on_printed(output, channel is self._withheld)
        if channel is not self._withheld:
            with suppress(OSError):  # The console must still be shown if the private folder is gone.
                self._log.add(self._lines_to_store(output.removesuffix(b"\n") + b"\n"))


def _started(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
