"""Lists what could not be read in a run, for the `problems` table."""

from bisect import bisect_right

from pipeline.derive.calls.api_calls import unread_traffic
from pipeline.derive.story import Story
from pipeline.runs.run import Run, between
from pipeline.scan.events import SEQ, Event, TornLine, Undecodable
from pipeline.scan.messages.banner import CliArgs
from pipeline.scan.messages.console import Planned
from pipeline.scan.messages.rpc import PipeRelayed
from pipeline.scan.traffic.model import Traffic

_LINES_IN_A_PIECE = 16  # How far below an `unexpected data:` record a line may still be part of it.
_LONGEST_DUMP_US = 5_000_000  # The longest from the start of an HTTP dump to when Terraform relays its last line.


def find_problems(story: Story) -> dict[str, list[int]]:
    """The lines, by kind of problem."""
    run = story.run
    commands = [event for event in run.of(CliArgs) if event.is_merged and not event.is_built_in_plugins]
    is_mixed = run.segment.invocation and run.segment.invocation.is_mixed  # `etl record` saw them overlap.
    last_goroutines = [(crash.dump, crash.dump.goroutines[-1:]) for crash in story.crashes.crashes]
    return {
        "undecodable": [event.line_no for event in run.of(Undecodable) if not _is_in_body(run, event)],
        "torn_line": [event.line_no for event in run.of(TornLine) if not _is_piece(run, event)],
        "lost_lines": [run.segment.first_line or 1] if story.walks.is_torn else [],
        "cut_dump": [dump.last.line_no for dump, last in last_goroutines if not last or last[0].is_cut],
        "unreadable_graph": [graph.unreadable_dump.line_no for graph in story.graphs if graph.unreadable_dump],
        "foreign_trace": [dump.anchor.line_no for dump, _ in story.crashes.foreign],
        "cut_plan": [event.line_no for event in run.of(Planned)[:1] if story.changes.is_cut],
        "interleaved_runs": [run.segment.first_line or 1] if is_mixed else [event.line_no for event in commands[1:]],
        "unread_traffic": unread_traffic(run, story.api_calls),
    }


def _is_in_body(run: Run, line: Event) -> bool:
    """Whether the line is in an HTTP dump, whose body may be protobuf or an archive. Such bytes are no problem."""
    traffic = run.of(Traffic)
    if not (above := bisect_right(traffic, line.seq, key=SEQ)):
        return False
    record = traffic[above - 1]
    return line.process in (None, record.process) and (line.at or 0) - (record.at or 0) <= _LONGEST_DUMP_US


def _is_piece(run: Run, line: Event) -> bool:
    """Whether Terraform itself cut the line. It logs a plugin's raw output in pieces of 1,024 bytes."""
    return line.process is None and bool(between(run.of(PipeRelayed), line.seq - _LINES_IN_A_PIECE, line.seq))
