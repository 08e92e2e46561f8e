"""Runs the command that `etl record` was given, with a log for itself and one for each of its calls of the tool."""

import math
import os
import time
from collections.abc import Mapping, Sequence

from pipeline.recording import notes
from pipeline.recording.arguments import is_tool, program_of
from pipeline.recording.console import POLL_S
from pipeline.recording.invocation import Invocation
from pipeline.recording.private_folder import PrivateFolder, is_running
from pipeline.recording.private_log import PrivateLog
from pipeline.recording.script_console import ScriptConsole
from pipeline.recording.shims import with_shims

# How long to wait for calls once the command has ended. That is enough for a killed call's exit to be noted, and
# does not hold us up for one that the script left running in the background.
_LAST_CALLS_S = 1


class Recording:
    """Making one sets up all that can fail, so that the caller can still run the command unrecorded."""

    def __init__(self, command: Sequence[str], labels: Mapping[str, str]) -> None:
        self.logs = PrivateFolder()
        self.log = PrivateLog(self.logs.of_command)
        self.log.add(notes.began(labels) + notes.started(program_of(command), is_tool(command)))
        self._is_tool = is_tool(command)
        self._command, environment = with_shims(command, os.environ, self.logs.folder)
        self.console = ScriptConsole(self.logs)
        if self._is_tool:
            self._invocation = Invocation(self.log, environment)
        else:
            self._invocation = Invocation(self.log, environment, lines_to_store=self.console.lines_to_store)
        self.signals = self._invocation.signals

    def run(self) -> int:
        """The command's exit code, or minus the signal that killed it. OSError means that it could not be started."""
        process = self._invocation.start(self._command)
        exit_note = self._invocation.wait(process)
        # On Ctrl-C a shell dies at once, while the Terraform that it called may take minutes to stop.
        deadline = math.inf if self.signals.has_reached_group else time.monotonic() + _LAST_CALLS_S
        while (
            any(map(is_running, self.logs.calls())) and time.monotonic() < deadline and not self.signals.take_received()
        ):
            time.sleep(POLL_S)
        # If a script made calls, its exit code may stem from one of them, so no run in its own log can be given it.
        self._invocation.finish(exit_note if self._is_tool or not self.logs.calls() else b"")
        return process.returncode
