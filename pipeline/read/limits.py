"""Limits on one input, set well above real use."""

from dataclasses import dataclass

MB = 1_000_000
UNPACK_RATIO = 200  # An archive may unpack to this many times its size. Logs compress 20 to 35 times.
UNPACK_FLOOR_MB = 1000  # However small it is, it may unpack to this much.


class RefusedError(Exception):
    """An input is past a limit. The message names the limit and its flag."""


@dataclass(frozen=True)
class Limits:
    line_mb: float = 32
    archive_depth: int = 8
    unpacked_mb: float | None = None  # None scales with the archive's own size.

    def unpacked_bytes(self, packed_bytes: int) -> int:
        if self.unpacked_mb is None:
            return max(UNPACK_FLOOR_MB * MB, UNPACK_RATIO * packed_bytes)
        return int(self.unpacked_mb * MB)
