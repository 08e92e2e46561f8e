"""The death of a plugin's process. It is one incident, however many calls it failed."""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from dataclasses import dataclass, field

from pipeline.derive.crashes.panics import Crash
from pipeline.derive.errors import Error
from pipeline.derive.plugins import Process
from pipeline.grammar.start_failures import START_CAUSES, UNEXPLAINED, StartFailure
from pipeline.runs.texts import TextLine
from pipeline.scan.events import SEQ, Event
from pipeline.scan.messages.rpc import RpcFailed

_CAUSE_OF_CRASH = {"panic": "panic", "fatal": "fatal_error", "signal": "signal_dump"}
# A Windows exception code: `exit status 0xc0000005`, or in decimal `exit status 3221225477`.
_WINDOWS_FAULT = re.compile(r" (?:0xc0|3221)\w{6}$")  # In hex, or in decimal.
_NEIGHBOURS = 8  # A line is compared with this many deaths on either side of it, which bounds the work.


@dataclass(eq=False)
class Death:
    kind: str  # `provider` or `provisioner`
    plugin: str | None
    anchor: Event | TextLine  # The line by which it was found, which gives it its id.
    crashes: list[Crash] = field(default_factory=list)
    process: Process | None = None
    is_announced: bool = False  # The console says `The ... plugin crashed!`.
    start_failure: StartFailure | None = None
    lost: list[Error] = field(default_factory=list)  # The errors of the calls that it failed.
    has_own_losses: bool = False  # One of those is of a resource whose type begins with the plugin's name.
    failed_calls: list[RpcFailed] = field(default_factory=list)  # Terraform's own log lines for those calls, from 0.15.

    @property
    def crash(self) -> Crash | None:
        return self.crashes[0] if self.crashes else None

    @property
    def exit_error(self) -> str | None:
        return self.process.exit.error if self.process and self.process.exit else None

    @property
    def cause(self) -> str:
        if self.crash:
            return _CAUSE_OF_CRASH[self.crash.kind]
        status, start = self.exit_error or "", self.start_failure
        # A plugin that printed nothing and got a signal was stopped by that signal, even if it was still starting.
        if start and not (start.cause == UNEXPLAINED and start.is_silent and status.startswith("signal: ")):
            return start.cause
        if status.startswith("signal: "):
            return "killed" if status == "signal: killed" else "signal"
        # Status 2 is how Go exits after a panic.
        if status == "exit status 2" or _WINDOWS_FAULT.search(status) or self.is_announced:
            return "crashed_without_trace"
        return "exited" if status else "connection_lost"

    @property
    def is_crash(self) -> bool:
        """False for a plugin that could not be started: the run then fails with an ordinary error."""
        return self.cause not in START_CAUSES

    @property
    def moment(self) -> Event | TextLine:
        """The line that is closest to when it happened: the first in the log, or with no log the console's last.

        A console line says little about time, since it is printed at the end, or quoted anywhere in a report.
        """
        signs: list[Event | TextLine] = [self.anchor, *self.failed_calls, *(error.event for error in self.lost)]
        signs += [crash.relayed or crash.anchor for crash in self.crashes]
        signs.sort(key=SEQ)
        return next((sign for sign in signs if sign.process), signs[-1])


class Deaths:
    """The deaths of one run that are found so far, in the order of their lines."""

    def __init__(self) -> None:
        self.all: list[Death] = []
        self._by_plugin: dict[str | None, list[Death]] = defaultdict(list)

    def add(self, death: Death) -> Death:
        insort(self.all, death, key=_place)
        insort(self._by_plugin[death.plugin], death, key=_place)
        return death

    def around(self, seq: int, plugin: str | None) -> list[Death]:
        """The few deaths nearest to record `seq`, and the few nearest of this plugin. The nearest comes first."""
        near: dict[Death, None] = {}
        for deaths in (self.all, self._by_plugin[plugin]):
            index = bisect_left(deaths, seq, key=_place)
            near |= dict.fromkeys(deaths[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS])
        return sorted(near, key=lambda death: abs(death.anchor.seq - seq))


def _place(death: Death) -> int:
    return death.anchor.seq
