"""The one place that decides how and where a visit ended.

A visit's own lines are not enough. Up to 1.0 a failed visit logs `visit complete` like any other, and up to 1.9.3 so
does one that panics. So story.py adds to `Endings` what the errors, crashes and graphs show.
"""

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
    failed: Set[Visit] = frozenset()  # An error names them, or their call was lost when a plugin died.
    panicked: Set[Visit] = frozenset()
    doubted: Set[Visit] = frozenset()  # They logged a normal end, but some of them failed, and it is unknown which.
    inferred: Mapping[Visit, End] = field(default_factory=dict)  # Ends that the graph implies.
    # Up to 0.11 a container logs its end before its instances start. This maps it to the instance that ended last.
    last_instances: Mapping[Visit, Visit] = field(default_factory=dict)
    has_succeeded: bool = False  # The run succeeded. So a visit with no end did finish, and only the line is lost.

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
        """None in place of `no-op` if the visit failed: it may have had a change to make, and never got to it."""
        return None if visit.action == "no-op" and self.status(visit) == "error" else visit.action

    def end(self, visit: Visit) -> End:
        if visit in self.last_instances:
            return self.end(self.last_instances[visit])
        return self.inferred.get(visit) or End(visit.end, visit.timed_by)

    def finish(self, visit: Visit) -> int:
        """A sort key for when a visit was done, with all its instances.

        It is a position in the log, which orders visits exactly even if the clock has only whole seconds.
        """
        if self.status(visit) == "unfinished":
            return NEVER - visit.start.seq  # Last of all. Of several that hung, the first to start sorts last.
        end, timed_by = self.end(visit)
        own = end.seq if end and timed_by != UPPER_BOUND else visit.start.seq
        return max(own, *map(self.finish, visit.children)) if visit.children else own

    def last_to_finish(self, visit: Visit) -> Visit:
        """Of a container, the innermost instance that finished last. Of any other visit, that visit."""
        return self.last_to_finish(max(visit.children, key=self.finish)) if visit.children else visit
