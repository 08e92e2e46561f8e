"""Finds the Go tracebacks in a run's text. Each process's lines are read apart, since they interleave in a log."""

from dataclasses import dataclass

from pipeline.grammar.stacks import Traceback, read_tracebacks
from pipeline.runs.run import Run
from pipeline.runs.texts import Stream, TextLine
from pipeline.scan.messages.console import TraceLine

CONTEXT_LINES = 40  # How many lines above a traceback are kept with it.


@dataclass(kw_only=True)
class Dump(Traceback):
    """A traceback, at its place in a run."""

    anchor: TextLine  # The headline, or else the first goroutine's header.
    last: TextLine
    before: Stream  # The same process's lines above it, which may announce it or hold its message.


def read_dumps(run: Run) -> list[Dump]:
    first = run.first(TraceLine)
    dumps = [
        Dump(
            **vars(found),
            anchor=stream[found.first_index],
            last=stream[found.last_index],
            before=stream.above(found.first_index, CONTEXT_LINES),
        )
        for stream in (run.text(first.seq, before=CONTEXT_LINES).by_process() if first else [])
        for found in read_tracebacks(stream.messages)
    ]
    return sorted(dumps, key=lambda dump: dump.anchor.seq)
