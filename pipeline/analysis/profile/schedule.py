"""Replays a walk's own graph and times under other conditions, to estimate what a change would save."""

import heapq
from collections import defaultdict
from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from pipeline.store.querying import select


class Schedule:
    def __init__(self, db: DuckDBPyConnection, walk_id: str) -> None:
        key = {"walk": walk_id}
        # Only resources are taken to need a slot. A provider's start is the one other cost that matters.
        vertices = select(
            db,
            """select vertex_id, container_id, kind = 'resource' and not is_container as needs_slot,
                coalesce(case when needs_slot then work_ms when kind = 'provider' then duration_ms end, 0) as cost
            from vertices where walk_id = $walk order by line_no""",
            key,
        )
        self._index = {vertex["vertex_id"]: index for index, vertex in enumerate(vertices)}
        count = len(vertices)
        # Node `i` is a visit's own work, and node `count + i` is its end, which also waits for its instances.
        self._costs: list[float] = [vertex["cost"] for vertex in vertices] + [0.0] * count
        self._needs_slot = [vertex["needs_slot"] for vertex in vertices] + [False] * count
        links = [(index, count + index) for index in range(count)]
        for index, vertex in enumerate(vertices):
            if (container := self._index.get(vertex["container_id"])) is not None:
                links += [(container, index), (count + index, count + container)]
        for edge in select(db, "select vertex_id, depends_on_id from edges where walk_id = $walk", key):
            links.append((count + self._index[edge["depends_on_id"]], self._index[edge["vertex_id"]]))
        self._followers: dict[int, list[int]] = defaultdict(list)
        self._blockers = [0] * len(self._costs)
        for before, after in links:
            self._followers[before].append(after)
            self._blockers[after] += 1

    @property
    def resources(self) -> int:
        return sum(self._needs_slot)

    def length_ms(self, slots: int, instant: Sequence[str] = ()) -> float:
        """The walk's length with this many slots, if the visits in `instant` took no time."""
        costs, blockers = list(self._costs), list(self._blockers)
        for vertex_id in instant:
            costs[self._index[vertex_id]] = 0
        now = 0.0
        running: list[tuple[float, int]] = []
        queued: list[tuple[float, int]] = []

        def make_ready(node: int) -> None:
            heapq.heappush(*((queued, (now, node)) if self._needs_slot[node] else (running, (now + costs[node], node))))

        for node, count in enumerate(blockers):
            if count == 0:
                make_ready(node)
        while running or queued:
            while queued and slots:
                _, node = heapq.heappop(queued)
                heapq.heappush(running, (now + costs[node], node))
                slots -= 1
            now, node = heapq.heappop(running)
            slots += self._needs_slot[node]
            for follower in self._followers[node]:
                blockers[follower] -= 1
                if blockers[follower] == 0:
                    make_ready(follower)
        return now
