"""Axes for counts, times and days, with few enough ticks to fit a phone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime

_MOST_STEPS = 5
_DECADES = {1: "1 ms", 10: "10 ms", 100: "0.1 s", 1000: "1 s", 10_000: "10 s", 60_000: "1 min", 600_000: "10 min"}
_DECADES |= {3_600_000: "1 h", 36_000_000: "10 h"}


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Mapping[float, str]
    is_logarithmic: bool = False

    def share(self, value: float) -> float:
        """How far along a value lies, from 0 to 1."""
        if self.is_logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def _round_numbers(high: float) -> range:
    """Whole numbers from 0, in steps of 1, 2 or 5 times a power of ten."""
    power = 10 ** int(math.log10(max(high / _MOST_STEPS, 1)))
    step = next(power * factor for factor in (1, 2, 5, 10) if high <= power * factor * _MOST_STEPS)
    return range(0, int(high) + 1, step)


def counts_axis(title: str, most: float) -> Axis:
    return Axis(title, 0, max(most, 1), {tick: f"{tick:,}" for tick in _round_numbers(max(most, 1))})


def time_axis(title: str, last_ms: float, first_ms: float = 0, resolution_ms: float = 1) -> Axis:
    """An axis in milliseconds, seconds or minutes. A log with whole-second timestamps gets no millisecond ticks."""
    high = max(last_ms, resolution_ms, 1) * 1.03
    is_long = high >= 2000 or resolution_ms >= 1000
    unit, ms = ("min", 60_000) if high > 180_000 else ("s", 1000) if is_long else ("ms", 1)
    return Axis(title, first_ms, high, {tick * ms: f"{tick:,} {unit}" for tick in _round_numbers(high / ms)})


def logarithmic_axis(title: str, longest_ms: float) -> Axis:
    high = max(longest_ms, 1000) * 1.4
    ticks = {float(ms): label for ms, label in _DECADES.items() if ms <= high}
    return Axis(f"{title} (logarithmic; ◀ means less than)", 0.7, high, ticks, is_logarithmic=True)


def days_axis(title: str, first: date, last: date, pattern: str) -> Axis:
    """An axis whose values are `date.toordinal()`. `pattern` formats the ticks, and `Mar 2024` stands at 1 March."""
    start, end = first.toordinal(), last.toordinal()
    margin = max(end - start, 1) * 0.16
    labels = (date.fromordinal(day).strftime(pattern) for day in (start, (start + end) // 2, end))
    ticks = {float(datetime.strptime(label, pattern).toordinal()): label for label in labels}
    return Axis(title, start - margin, end + margin, ticks)
