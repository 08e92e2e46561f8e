"""Core itself was killed, most often for its memory. Only the recorder, the shell or a wrapper can tell of that."""

from pipeline.derive.exits import KILLED
from pipeline.runs.run import Run
from pipeline.scan.events import Event
from pipeline.scan.messages import console
from pipeline.scan.messages.banner import Cancelled, Interrupted
from pipeline.scan.messages.report import CommandTyped, Killed


def find_kill(run: Run) -> Event | None:
    """The line that tells of it."""
    if (invocation := run.segment.invocation) and (exited := run.segment.recorded.exit):
        if invocation.started.is_tool:
            return exited if exited.code == KILLED else None
        if exited.code == KILLED and not run.has(*console.LAST_WORDS, console.ErrorShown):
            return exited
    if typed := next((event for event in run.of(CommandTyped) if event.was_killed), None):
        return typed
    if not run.has(Killed) or run.has(*console.LAST_WORDS):
        return None
    if named := next((event for event in run.of(Killed) if event.tool), None):
        return named
    # Once core has had its say, what is killed is something else. A plan may be all that it had to say.
    stages = run.of(console.Planned, console.ProgressStarted)
    if stages and isinstance(stages[-1], console.Planned):
        return None
    for event in run.of(Killed, console.ErrorShown, console.CrashAnnounced, Interrupted, Cancelled):
        if not isinstance(event, Killed):
            break
        if not event.names_plugin:
            return event
    return None
