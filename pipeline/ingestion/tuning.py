"""Settings of the memory allocator and of Python's cycle collector.

The collector finds almost no garbage here. With Python's default settings it takes up to a third of an ingest's time.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Each chunk needs about as much memory as the last. These make the allocators keep it: returning it to the system and
# taking it again would cost a fifth of the time.
ALLOCATOR = {
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:10000,muzzy_decay_ms:0,narenas:1,oversize_threshold:0",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
    "MALLOC_MMAP_THRESHOLD_": "1000000000",
    "MALLOC_TRIM_THRESHOLD_": "200000000",
}


def collect_rarely() -> None:
    """For `etl` and its workers, but not for a program that imports this package: the setting is the process's."""
    gc.set_threshold(500_000)


@contextmanager
def collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
