"""Finds whether Terraform itself was killed, which most often means that memory ran out.

  ./ci.sh: line 4:  220 Killed    terraform apply
  Error: Process completed with exit code 137.

A killed process logs nothing, so only `etl record`, the shell or a wrapper can report it.
"""

from pipeline.derive.exits import KILLED
from pipeline.runs.run import Run
from pipeline.scan.events import Event
from pipeline.scan.messages import console
from pipeline.scan.messages.banner import Cancelled, Interrupted
from pipeline.scan.messages.report import CommandTyped, Killed


def find_kill(run: Run) -> Event | None:
    """The line that reports the kill."""
    if (invocation := run.segment.invocation) and (exited := run.segment.recorded.exit):
        if invocation.started.is_tool:
            return exited if exited.code == KILLED else None
        # What `etl record` ran was a script, which may have been killed after Terraform was done.
        if exited.code == KILLED and not run.has(*console.LAST_WORDS, console.ErrorShown):
            return exited
    if typed := next((event for event in run.of(CommandTyped) if event.was_killed), None):
        return typed
    if not run.has(Killed) or run.has(*console.LAST_WORDS):
        return None
    if named := next((event for event in run.of(Killed) if event.tool), None):
        return named
    # The line does not name what was killed. It is Terraform only if that was still at work: not after a plan, which
    # may be all that it had to print, and not after an error, a crash or an interrupt.
    stages = run.of(console.Planned, console.ProgressStarted)
    if stages and isinstance(stages[-1], console.Planned):
        return None
    for event in run.of(Killed, console.ErrorShown, console.CrashAnnounced, Interrupted, Cancelled):
        if not isinstance(event, Killed):
            break
        if not event.names_plugin:
            return event
    return None
