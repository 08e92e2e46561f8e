"""Starts and directs the process that masks and stores a recording. `cli/record_storing.py` is that process's program.

It is a separate process so that not even a crash or a lack of memory in it changes the exit code of `etl record`.
It starts with the command, and loads polars and DuckDB meanwhile. When the command has ended, it gets a one-byte order
on stdin, and answers with its exit code.
"""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from typing import NamedTuple

from pipeline.recording.console import POLL_S
from pipeline.recording.private_folder import PrivateFolder
from pipeline.recording.signals import Signals, start_detached

# The orders: store the logs, or only leave a masked copy of them.
STORE, MASK = b"s", b"m"
# The exit codes: the logs are stored or hold nothing to store; only a masked copy was made; not even that was.
DONE, ONLY_MASKED, FAILED = 0, 10, 11


class StoringJob(NamedTuple):
    """What the process is told on its command line."""

    private_folder: str
    source_name: str  # The source's path in the store, unless there is a kept log.
    is_tool: bool  # Whether the recorded command is Terraform itself.
    keep_log: str | None
    store: str | None
    labels: dict[str, str]
    wait_s: float
    is_quiet: bool
    program: str  # How the user calls `etl`.

    def command_line(self, *words: str) -> str:
        """An `etl` command on the same store, for the user to paste."""
        return shlex.join([self.program, *words, *(["--store", self.store] if self.store else [])])


class Storer:
    def __init__(self, script: str, job: StoringJob, logs: PrivateFolder) -> None:
        self._command, self._logs = [sys.executable, "-P", script, json.dumps(job)], logs
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        return start_detached(self._command, keeps_open=[self._logs.keep_alive], stderr=None)

    def carry_out(self, order: bytes, signals: Signals) -> int | None:
        """The process's exit code, or None if we got a signal and killed it. If it has ended, it is started anew."""
        if self._process.poll() is not None:
            self._process = self._start()
        assert self._process.stdin is not None
        self._process.stdin.write(order)
        while self._process.returncode is None:
            if signals.take_received():
                self.stop()  # This is safe: the store keeps its last commit.
                return None
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(POLL_S)
        return self._process.returncode

    def stop(self) -> None:
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
