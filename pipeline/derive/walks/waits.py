"""Explains a run that hangs: which vertices were still waiting when the log ended, and for what.

  dag/walk: vertex "root" is waiting for "acme_vm.a"
  dag/walk: vertex "acme_vm.a" is waiting for "acme_disk.a"

Terraform logs such a line every five seconds for each vertex that waits. Following the chain leads to the one that
holds up the rest, here `acme_disk.a`. A vertex may also wait for a parallelism slot, which no line says.
"""

from typing import NamedTuple

from pipeline.derive.identity import DEFAULT_PARALLELISM
from pipeline.derive.walks.model import Visit, Walk, Walks
from pipeline.derive.walks.status import Endings
from pipeline.runs.run import NEVER, Run, between
from pipeline.scan.events import Event
from pipeline.scan.messages import backend, console
from pipeline.scan.messages.banner import Shutdown
from pipeline.scan.messages.graph import VertexSkipped, Waiting

_REPEATED_WITHIN_US = 6_000_000  # Microseconds. A wait that is not logged again within this time is over.
# Any of these below a wait shows that the walk got past it.
_ENDINGS = (
    Shutdown,
    backend.MovedOn,
    backend.Declined,
    backend.LockReleased,
    console.Planned,
    console.Finished,
    console.ErrorShown,
)


class Wait(NamedTuple):
    event: Event
    walk: Walk | None
    name: str
    waiting_for: str | None  # None for a parallelism slot.
    blocked_by: str  # The vertex at the end of the chain.
    blocker: Visit | None  # That vertex's unfinished visit. None if the log does not show it.
    hops: int  # The length of the chain.


def read_waits(run: Run, walks: Walks, endings: Endings, parallelism: int | None) -> list[Wait]:
    walk = next((walk for walk in reversed(walks.walks) if walk.known_by != "console"), None)
    visits = walk.visits if walk else []
    unfinished = [visit for visit in visits if endings.status(visit) == "unfinished"]
    # If the log shows every visit, a hang needs an unfinished one. An excerpt, or a log below TRACE, may have the
    # waiting lines without the start of the visit that they wait for.
    shows_visits = walk is not None and walk.known_by == "log" and any(visit.is_logged for visit in visits)
    if (shows_visits and not unfinished) or not (unfinished or run.has(Waiting)):
        return []

    started = {visit.name: visit for visit in visits}
    waiting = _last_waits(run, walk.start.seq if walk and walk.known_by == "log" else 0, started)
    queue = _waiting_for_slots(unfinished, parallelism or DEFAULT_PARALLELISM)
    waits = [Wait(one.start, walk, one.name, None, holder.name, holder, 1) for one, holder in queue.items()]
    chains = _chain_ends(waiting)
    chain_ends = {end for end, _ in chains.values()}
    blockers = {end: endings.last_to_finish(started[end]) for end in chain_ends if end in started}
    for name, (end, hops) in chains.items():
        event, blocker = waiting[name], blockers.get(end)
        # The chain ends at a visit that itself waits for a slot, so it goes on to the one that holds a slot.
        if blocker in queue:
            blocker, hops = queue[blocker], hops + 1
        status = endings.status(blocker) if blocker else None
        if status == "unfinished" and blocker:
            waits.append(Wait(event, walk, name, event.dependency, blocker.name, blocker, hops))
        elif status in (None, "unknown") and not shows_visits and end not in waiting and _is_current(run, event):
            waits.append(Wait(event, walk, name, event.dependency, end, None, hops))
    return waits


def _last_waits(run: Run, since: int, started: dict[str, Visit]) -> dict[str, Waiting]:
    """Each vertex's last waiting line, unless the vertex was started or skipped after it."""
    skipped = {event.vertex for event in between(run.of(VertexSkipped), since, NEVER)}
    return {
        event.vertex: event
        for event in between(run.of(Waiting), since, NEVER)
        if event.vertex not in skipped and not (event.vertex in started and started[event.vertex].start.seq > event.seq)
    }


def _chain_ends(waiting: dict[str, Waiting]) -> dict[str, tuple[str, int]]:
    """For each waiting vertex, the one at the end of its chain of waits, and the number of hops to it."""
    ends: dict[str, tuple[str, int]] = {}
    for name in waiting:
        trail: dict[str, None] = {}
        while name in waiting and name not in ends and name not in trail:
            trail[name], name = None, waiting[name].dependency
        end, hops = ends.get(name, (name, 0))
        for distance, waiter in enumerate(reversed(trail), hops + 1):
            ends[waiter] = end, distance
    return ends


def _waiting_for_slots(unfinished: list[Visit], slots: int) -> dict[Visit, Visit]:
    """Maps each visit that waits for a parallelism slot to the one that has held a slot longest.

    A visit that has logged a step has a slot. Any slots that are left went to the others in the order of their starts.
    """
    in_line = [visit for visit in unfinished if not visit.children]
    in_line.sort(key=lambda visit: (visit.work is None, (visit.work or visit.start).seq))
    return {visit: in_line[0] for visit in in_line[slots:] if visit.work is None}


def _is_current(run: Run, event: Waiting) -> bool:
    """Whether the wait was still going on when the log ended."""
    is_recent = event.at is None or (run.span.last_at or 0) - event.at <= _REPEATED_WITHIN_US
    return is_recent and not any(run.of(kind)[-1].seq > event.seq for kind in _ENDINGS if run.has(kind))
