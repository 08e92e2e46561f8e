"""What `etl record` says about the runs that it has stored."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypedDict

from duckdb import DuckDBPyConnection

from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.analysis.queries import ask
from pipeline.analysis.triage import findings
from pipeline.present.document import Element, Paragraph, Phrase, Title, as_text
from pipeline.present.profile.opening import largest_part, run_length
from pipeline.present.triage import headlines
from pipeline.present.triage.outcomes import run_line, that_matter
from pipeline.store.querying import Record


class StoredRun(TypedDict):
    run_id: str
    command: str | None
    exit_code: int | None
    duration_ms: float | None


def footer(db: DuckDBPyConnection, path: str, command_line: Callable[..., str]) -> Iterator[str]:
    """A line for each run that matters, the worst first. If there is only one, also what crashed or took the time."""
    stored = {run["run_id"]: run for run in ask(db, "runs_at_path", StoredRun, path=path)}
    if not stored:
        yield "The log is stored, and holds no run."
        return
    found = findings.gather(db, list(stored), None)
    runs = that_matter(found)
    for run in runs:
        pieces = _line(found, run, stored[run["run_id"]]["exit_code"])
        yield as_text([Paragraph([f"Stored run {run['run_id']}: ", *pieces])]).strip()
    if len(runs) == 1:
        blocks = (block for block in _details(db, runs[0]) if isinstance(block, Title | Paragraph))
        yield from (as_text([Paragraph(block.pieces)]) for block in blocks)
    if runs[0]["outcome"] in ("crash", "error"):
        yield f"More: {command_line('show', runs[0]['run_id'])}"
    else:
        longest = max(runs, key=lambda run: stored[run["run_id"]]["duration_ms"] or 0)
        yield f"More: {command_line('profile', longest['run_id'])}"


def _line(found: Record, run: Record, exit_code: int | None) -> list[Phrase]:
    """Triage's line, which names a run with no unit by a line number. Here its command says more."""
    unit, *rest = run_line(found, run)
    if rest[0] != ": ":  # It goes straight on with `: failed` or `: crashed`.
        rest[0] = f": {run['command'] or 'the run'}{str(rest[0]).removeprefix(':')}"
    code = [f" (exit code {exit_code})"] if exit_code and run["outcome"] != "success" and exit_code != 1 else []
    return [unit, *rest, *code] if run["unit"] else [str(rest[0]).removeprefix(": "), *rest[1:], *code]


def _details(db: DuckDBPyConnection, run: Record) -> Iterable[Element]:
    if run["outcome"] == "crash":
        return headlines.opening(db, run["run_id"])
    timed = ProfiledRun(db, run["run_id"])
    if run["outcome"] == "error" or (facts := timed.describe())["duration_ms"] is None:
        return []
    part = largest_part(timed.budget(), facts["resolution_ms"])
    return [Paragraph([f"The run took {run_length(facts)}. {part}".rstrip()])]
