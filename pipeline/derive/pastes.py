"""Drops the errors and warnings that are only another copy of the same output.

A reporter may paste one output under two headings, and a wrapper may print it again when the command fails. So the text
is cut into pastes at each heading, Markdown fence and wrapper's message.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TypeVar

from pipeline.derive.hosts import test_at
from pipeline.runs.run import Run
from pipeline.scan.messages import report
from pipeline.scan.messages.console import Diagnostic

D = TypeVar("D", bound=Diagnostic)
_COMPARED_CHARS = 30  # Only the start of a detail is compared: one copy may be cut, or run on into other text.


def without_repeats(run: Run, diagnostics: Iterable[D]) -> Iterator[D]:
    """Keeps each diagnostic as many times as any one paste has it, since several instances may fail alike."""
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
