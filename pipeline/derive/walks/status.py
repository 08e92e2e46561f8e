"""The one place that decides how a visit ended, from its own lines and from what later steps find."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pipeline.derive.walks.model import Visit
from pipeline.runs.run import NEVER
from pipeline.scan.events import Event

Status = Literal["ok", "error", "panicked", "unfinished", "unknown"]
UPPER_BOUND = "dependent_start"


class End(NamedTuple):
    event: Event | None
    timed_by: str | None


@dataclass(frozen=True)
class Endings:
    failed: Set[Visit] = frozenset()  # An error names them, or their call was lost.
    panicked: Set[Visit] = frozenset()
    doubted: Set[Visit] = frozenset()  # They ended like any other, and some of them failed.
    inferred: Mapping[Visit, End] = field(default_factory=dict)
    # Up to 0.11 a container's eval tree ends before its subgraph, so it ends as the last of its instances does.
    last_instances: Mapping[Visit, Visit] = field(default_factory=dict)
    has_succeeded: bool = False  # The run has, so a visit with no end only lost that line.

    def status(self, visit: Visit) -> Status:
        if visit in self.last_instances:
            return self.status(self.last_instances[visit])
        if visit in self.panicked:
            return "panicked"
        if visit.has_failed or visit in self.failed:
            return "error"
        if visit.is_done:
            return "unknown" if visit in self.doubted else "ok"
        return "unfinished" if visit.awaits_end and not self.has_succeeded else "unknown"

    def action(self, visit: Visit) -> str | None:
        """A visit that failed before it could act was not one with nothing to do."""
        return None if visit.action == "no-op" and self.status(visit) == "error" else visit.action

    def end(self, visit: Visit) -> End:
        if visit in self.last_instances:
            return self.end(self.last_instances[visit])
        return self.inferred.get(visit) or End(visit.end, visit.timed_by)

    def finish(self, visit: Visit) -> int:
        """Where in the log a visit was done. Line order is exact, even where the clock has whole seconds."""
        if self.status(visit) == "unfinished":
            return NEVER - visit.start.seq  # Of those that hung, the first to start held the walk longest.
        end, timed_by = self.end(visit)
        own = end.seq if end and timed_by != UPPER_BOUND else visit.start.seq
        return max(own, *map(self.finish, visit.children)) if visit.children else own
