"""Durations as Go prints them."""

import re

from pipeline.grammar.caching import remembered

# One number with its unit: `1m`, `2.5s`, `1.5e+09`.
_PART = re.compile(r"(\d+(?:\.\d+)?(?:e\+\d{1,2})?)(h|ms|m|s|[µu]s|ns|)")
_MILLISECONDS = {"h": 3.6e6, "m": 6e4, "s": 1e3, "ms": 1.0, "µs": 1e-3, "us": 1e-3, "ns": 1e-6, "": 1e-6}
_LONGEST_MS = 2**63 / 1e6  # The longest that a time.Duration can hold.


@remembered
def go_duration_ms(text: str | None) -> float | None:
    """Reads `1m2.5s`. A number with no unit is in nanoseconds, as JSON logs write it."""
    if not (text and text[0].isdigit()):
        return None
    total = sum(float(count) * _MILLISECONDS[unit] for count, unit in _PART.findall(text))
    return total if total <= _LONGEST_MS else None
