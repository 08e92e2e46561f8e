"""Python's cycle collector finds next to nothing here, and left alone it takes up to a third of the time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """For processes of our own: imports and ledgers make many objects, which all stay."""
    gc.set_threshold(100_000)


@contextmanager
def collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
