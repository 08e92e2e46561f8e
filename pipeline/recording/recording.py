"""Runs the command that `etl record` was given, with a log for itself and one for each of its calls of the tool."""

import math
import os
import time
from collections.abc import Mapping, Sequence

from pipeline.recording import notes
from pipeline.recording.arguments import is_tool, program_of
from pipeline.recording.console import PAUSE_S
from pipeline.recording.invocation import Invocation
from pipeline.recording.private_folder import PrivateFolder, is_running
from pipeline.recording.private_log import PrivateLog
from pipeline.recording.shims import with_shims

_LAST_CALLS_S = 1  # For a call that was just killed to be noted so. One that is left running is not waited for.


class Recording:
    """All that can fail is set up here, before the command starts."""

    def __init__(self, command: Sequence[str], labels: Mapping[str, str]) -> None:
        self.logs = PrivateFolder()
        self.log = PrivateLog(self.logs.of_command)
        self.log.add(notes.began(labels) + notes.started(program_of(command), is_tool(command)))
        self._is_tool = is_tool(command)
        self._command, environment = with_shims(command, os.environ, self.logs.folder)
        self._calls_seen, self._size_at_call = 0, -1
        self._invocation = Invocation(self.log, environment, keeps_console=self._keeps_console)
        self.signals = self._invocation.signals

    def run(self) -> int:
        """The command's exit code, or minus the signal that killed it. OSError means that it could not be started."""
        process = self._invocation.start(self._command)
        exit_note = self._invocation.wait(process)
        # A shell dies of a signal at once, while the Terraform that it called is still stopping.
        deadline = math.inf if self.signals.has_reached_group else time.monotonic() + _LAST_CALLS_S
        while any(map(is_running, self.logs.calls())) and time.monotonic() < deadline and not self.signals.taken():
            time.sleep(PAUSE_S)
        # A script's exit code may be that of any of its calls, which have their own.
        self._invocation.finish(exit_note if self._is_tool or not self.logs.calls() else b"")
        return process.returncode

    def _keeps_console(self) -> bool:
        """A script or Terragrunt repeats what its calls print, which would give each run twice.

        So its console is left out from the start of a call, until some invocation logs to the command's own file.
        """
        if not self._is_tool and (calls := len(self.logs.calls())) > self._calls_seen:
            self._calls_seen, self._size_at_call = calls, self.log.size
        return self.log.size != self._size_at_call
