"""What `etl record` prints about the runs that it has stored."""

from collections.abc import Callable, Iterable, Iterator

from duckdb import DuckDBPyConnection

from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.analysis.recorded import runs_at_path
from pipeline.analysis.triage.findings import Findings, TriagedRun, gather
from pipeline.present.document import Element, Paragraph, Phrase, Quoted, Title, as_text
from pipeline.present.profile.opening import largest_part, run_length
from pipeline.present.triage import headlines
from pipeline.present.triage.outcomes import failure_line, headline_in_line, main_runs


def footer(db: DuckDBPyConnection, path: str, command_line: Callable[..., str]) -> Iterator[str]:
    """A line for each run that matters, the worst first. If there is only one, also what crashed or took the time."""
    if not (stored := runs_at_path(db, path)):
        yield "The log is stored, and holds no run."
        return
    findings = gather(db, list(stored), None)
    runs = main_runs(findings)
    for run in runs:
        phrases = _run_line(findings, run, stored[run["run_id"]]["exit_code"])
        yield as_text([Paragraph([f"Stored run {run['run_id']}: ", *phrases])]).strip()
    if len(runs) == 1:
        details = (element for element in _details(db, runs[0]) if isinstance(element, Title | Paragraph))
        yield from (as_text([Paragraph(element.pieces)]) for element in details)
    if runs[0]["outcome"] in ("crash", "error"):
        yield f"More: {command_line('show', runs[0]['run_id'])}"
    else:
        longest = max(runs, key=lambda run: stored[run["run_id"]]["duration_ms"] or 0)
        yield f"More: {command_line('profile', longest['run_id'])}"


def _run_line(findings: Findings, run: TriagedRun, exit_code: int | None) -> list[Phrase]:
    """Such as `web: apply failed, main.tf:5 acme_app.a: registry returned 503`. Exit code 1 goes without saying."""
    unit: list[Phrase] = [Quoted(run["unit"]), ": "] if run["unit"] else []
    failure = failure_line(findings, run)
    result = [f"{run['command'] or 'the run'} ", *failure] if failure else [headline_in_line(findings, run)]
    code = f" (exit code {exit_code})" if exit_code not in (None, 0, 1) and run["outcome"] != "success" else ""
    return [*unit, *result, code]


def _details(db: DuckDBPyConnection, run: TriagedRun) -> Iterable[Element]:
    if run["outcome"] == "crash":
        return headlines.opening(db, run["run_id"])
    timed = ProfiledRun(db, run["run_id"])
    if run["outcome"] == "error" or (facts := timed.describe())["duration_ms"] is None:
        return []
    part = largest_part(timed.budget(), facts["resolution_ms"])
    return [Paragraph([f"The run took {run_length(facts)}. {part}".rstrip()])]
