"""A reporter may paste one output in two places, and a wrapper may repeat it. Each diagnostic still counts once."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from pipeline.derive.hosts import test_at
from pipeline.runs.run import Run
from pipeline.scan.messages import report
from pipeline.scan.messages.console import Diagnostic

D = TypeVar("D", bound=Diagnostic)
_COMPARED_CHARS = 30  # Of a detail. One copy may be cut, or run on into other text.


def without_repeats(run: Run, diagnostics: Iterable[D]) -> Iterator[D]:
    """Equal ones within one paste all count, since several instances of a resource may fail alike."""
    breaks = run.of(report.Heading, report.FailureTold, report.QuoteEnded, report.Killed)
    paste_starts = sorted([*run.fences, *(event.seq for event in breaks)])
    counted: Counter[object] = Counter()
    in_paste: Counter[object] = Counter()
    for one in diagnostics:
        key = one.address, one.block, one.summary, (one.detail or "")[:_COMPARED_CHARS], test_at(run, one.seq)
        paste = bisect_right(paste_starts, one.seq)
        in_paste[paste, key] += 1
        if in_paste[paste, key] > counted[key]:
            counted[key] += 1
            yield one
