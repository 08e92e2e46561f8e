"""What the lines that `etl record` adds to a log say about the runs between them.

etl record: started the tool tofu in live/vpc
...
etl record: exit code 1
"""

from dataclasses import dataclass

from pipeline.scan.messages.recorder import InvocationExited, InvocationStarted


@dataclass(frozen=True)
class RecordedInvocation:
    """One log of a recording. It is the tool's own, or a script's, with any Terraform that the script ran by path."""

    started: InvocationStarted
    has_overlap: bool  # Invocations that ran at the same time wrote to it.

    @property
    def is_mixed(self) -> bool:
        """Whether its lines cannot be sorted into runs.

        In the tool's own log an overlap is only a Terraform that a provisioner ran, so that log is still one run.
        """
        return self.has_overlap and not self.started.is_tool


@dataclass
class Recorded:
    """What the recorder saw of one run. Times are in UTC."""

    began_at: int | None = None  # When the whole recording began.
    exit: InvocationExited | None = None
    alive_at: int | None = None  # The last time at which the recorder saw it run.
