"""Finds the RPCs or visits that were under way for the whole of a given interval."""

from collections.abc import Iterable
from heapq import heappop, heappush
from typing import Generic, TypeVar

_MAX_AT_ONCE = 256  # With more under way, the answer is empty: it would single out none, and would be slow.

T = TypeVar("T")


class InFlight(Generic[T]):
    """Items that each have a start and an end, as positions in the log or as times."""

    def __init__(self, spans: Iterable[tuple[int, int, T]]) -> None:
        self._waiting = sorted(spans, key=lambda span: span[0], reverse=True)
        self._open: list[tuple[int, int, T]] = []

    def throughout(self, start: int, end: int) -> list[T]:
        """The items that cover this interval. `start` must not decrease from one call to the next."""
        while self._waiting and self._waiting[-1][0] <= start:
            _, stop, item = self._waiting.pop()
            heappush(self._open, (stop, len(self._waiting), item))
        while self._open and self._open[0][0] < start:
            heappop(self._open)
        return [item for stop, _, item in self._open if stop >= end] if len(self._open) <= _MAX_AT_ONCE else []
