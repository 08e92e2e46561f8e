"""Replays a walk through the graph under other conditions, to estimate what a change would save.

As in Terraform, a resource starts once its dependencies have ended and a parallelism slot is free. It then takes as
long as it did in the log.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from typing import TypedDict

from duckdb import DuckDBPyConnection

from pipeline.store.sql_files import ask


class ReplayVertex(TypedDict):
    vertex_id: str
    container_id: str | None  # The vertex of the whole resource, if this is one of its instances.
    needs_slot: bool
    cost_ms: float


class ReplayEdge(TypedDict):
    vertex_id: str
    depends_on_id: str


class Schedule:
    def __init__(self, db: DuckDBPyConnection, walk_id: str) -> None:
        vertices = ask(db, "profile/replay_vertices", ReplayVertex, walk=walk_id)
        self._index = {vertex["vertex_id"]: index for index, vertex in enumerate(vertices)}
        count = len(vertices)
        # Each vertex becomes two nodes: `i` for its own work, and `count + i` for its end. The end of `aws_subnet.a`
        # also waits for `aws_subnet.a[0]` and its other instances. What depends on the vertex waits for that end.
        self._costs: list[float] = [vertex["cost_ms"] for vertex in vertices] + [0.0] * count
        self._needs_slot = [vertex["needs_slot"] for vertex in vertices] + [False] * count
        links = [(index, count + index) for index in range(count)]
        for index, vertex in enumerate(vertices):
            if (container := self._index.get(vertex["container_id"] or "")) is not None:
                links += [(container, index), (count + index, count + container)]
        for edge in ask(db, "profile/replay_edges", ReplayEdge, walk=walk_id):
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
        """The walk's length with this many slots, if the vertices in `instant` took no time."""
        costs, blockers = list(self._costs), list(self._blockers)
        for vertex_id in instant:
            costs[self._index[vertex_id]] = 0
        now = 0.0
        running: list[tuple[float, int]] = []
        queued: list[tuple[float, int]] = []

        def make_ready(node: int) -> None:
            if self._needs_slot[node]:
                heapq.heappush(queued, (now, node))
            else:
                heapq.heappush(running, (now + costs[node], node))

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
