"""The one exception that callers are meant to catch, and the failures that are the machine's and not ours."""

import re

# DuckDB, polars and pyarrow each raise types of their own, but pass on the system's words.
_FULL_DISK = re.compile(r"No space left on device|Dis[kc] quota exceeded|File too large")
_NO_MEMORY = re.compile(
    r"Out of Memory|Cannot allocate memory|bad_alloc|failed to map segment|can't start new thread"
    r"|(?:spawn|create) thread"
)


class EtlError(Exception):
    """Something the user can mend. The message names the cause and is fit to print."""


def shortage(error: BaseException) -> str | None:
    """What the machine ran out of, if that is the error's cause."""
    if _FULL_DISK.search(str(error)):
        return "the disk is full"
    if isinstance(error, MemoryError) or _NO_MEMORY.search(str(error)):
        return "there is not enough memory"
    return None


def because(error: BaseException) -> str:
    """A clause that names the shortage, to follow what could not be done. Empty for any other error."""
    return f", as {lacking}" if (lacking := shortage(error)) else ""
