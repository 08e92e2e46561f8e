"""Keeps the long patterns compiled from one chunk to the next, which saves 3 to 4% of an ingest's time.

Polars remembers the last 32 patterns that each thread has used. A chunk goes through over 200, so every chunk would
compile them all again. Most of that time goes to some 25 long ones, so those are run on a thread that sees no others.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl

_LONG_CHARS = 300


class _Helper(threading.local):
    """Each thread that parses has its own, so that the threads of a Dask worker do not wait for each other."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1)


_HELPER = _Helper()


def contains(texts: pl.Series, pattern: str) -> pl.Series:
    """The same as `texts.str.contains(pattern)`."""
    if len(pattern) < _LONG_CHARS:
        return texts.str.contains(pattern)
    return _HELPER.thread.submit(texts.str.contains, pattern).result()
