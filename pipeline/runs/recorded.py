"""What the notes of `etl record` tell of the runs below them."""

from dataclasses import dataclass

from pipeline.scan.messages.recorder import InvocationExited, InvocationStarted


@dataclass(frozen=True)
class Invocation:
    """One log of a recording: the tool's own, or that of a script and whatever it called without going through PATH."""

    started: InvocationStarted
    has_overlap: bool

    @property
    def is_mixed(self) -> bool:
        """Whether it cannot tell whose any line is. Within the tool's own log, the rest is only a provisioner's."""
        return self.has_overlap and not self.started.is_tool


@dataclass
class Recorded:
    """Of one run. Times are in UTC."""

    began_at: int | None = None  # Of the whole recording.
    exit: InvocationExited | None = None
    alive_at: int | None = None  # The last time at which the recorder saw it run.
