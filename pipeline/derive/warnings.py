"""Finds a run's warnings: those on the console, or if there is no console, those that its providers logged."""

from bisect import bisect_right
from collections import Counter, defaultdict
from typing import NamedTuple

from pipeline.derive.pastes import without_repeats
from pipeline.derive.walks.model import Walks
from pipeline.grammar.addresses import read_address
from pipeline.grammar.diagnostics import Message, read_record
from pipeline.runs.run import NEVER, Run
from pipeline.scan.messages import console
from pipeline.scan.messages.rpc import RequestWarned

_LINES_ABOVE = 20  # A warning may be the first thing that a run prints, and so lie this far above its first line.


class RunWarning(NamedTuple):
    line_no: int
    message: Message
    resource_type: str | None


def read_warnings(run: Run, walks: Walks) -> list[RunWarning]:
    if not run.has(console.WarningShown, RequestWarned):
        return []
    shown = [_shown(event) for event in without_repeats(run, _terraforms_own(run))]
    has_console = run.has(console.Planned, console.ErrorShown, *console.LAST_WORDS)
    return shown if shown or has_console else _logged(run, walks)


def _terraforms_own(run: Run) -> list[console.WarningShown]:
    """Leaves out other programs' `Warning:` lines, which a CI log has too.

    A warning with a box or a place in the configuration is Terraform's. Any other must lie within the run's output, and
    name a resource or have the blank line that Terraform prints below a headline.
    """
    last_word = run.first(*console.LAST_WORDS)
    lines = range((run.segment.first_line or NEVER) - _LINES_ABOVE, last_word.line_no if last_word else NEVER)
    warnings = run.of(console.WarningShown)
    return [one for one in warnings if one.is_own or (one.line_no in lines and (one.address or one.is_spaced))]


def _shown(event: console.WarningShown) -> RunWarning:
    subject = event.address or event.block
    message = Message(*(getattr(event, name) for name in Message._fields))
    return RunWarning(event.line_no, message, read_address(subject).resource_type if subject else None)


def _logged(run: Run, walks: Walks) -> list[RunWarning]:
    """The providers' `Response contains warning diagnostic` records.

    Each walk validates a resource again, and gets the same warning. So a warning counts as often as any one walk has
    it.
    """
    starts = sorted(walk.start.seq for walk in walks.walks)
    first_lines: dict[tuple[Message, str | None], int] = {}
    by_walk: dict[tuple[Message, str | None], Counter[int]] = defaultdict(Counter)
    for event in run.of(RequestWarned):
        if event.summary:
            key = read_record(event.summary, event.detail, event.attribute), event.resource_type
            first_lines.setdefault(key, event.line_no)
            by_walk[key][bisect_right(starts, event.seq)] += 1
    return [
        RunWarning(line_no, message._replace(occurrences=max(by_walk[message, kind].values())), kind)
        for (message, kind), line_no in first_lines.items()
    ]
