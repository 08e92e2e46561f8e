"""The sentences that a page opens with."""

from collections.abc import Iterator
from functools import lru_cache

from duckdb import DuckDBPyConnection

from pipeline.analysis.masking import has_older_masking
from pipeline.analysis.profile import timings
from pipeline.analysis.profile.runs import ProfiledRun as Run
from pipeline.charts.panel import Panel
from pipeline.charts.panels.crashes import signature_label
from pipeline.charts.panels.deaths import fatal_call
from pipeline.charts.panels.words import spent
from pipeline.charts.queries import ask
from pipeline.present.document import Paragraph, Quoted, Verbatim
from pipeline.present.masking_notice import NOTICE
from pipeline.present.profile import opening
from pipeline.present.text import counted, shortened
from pipeline.present.triage import headlines
from pipeline.store.querying import Record
from pipeline.store.snapshots import Store

_LONGEST_QUOTE = 700


def caveats(db: DuckDBPyConnection) -> list[Panel]:
    """In an old store, a panel that finds nothing may only have nothing to look in."""
    behind = Store.behind(db)
    note = "This store is from an older release, and lacks what newer ones read from logs. `etl rebuild` adds it."
    notes = [note] if behind and behind[0].manifest().is_outdated else []
    return [Panel("", note=note) for note in (*notes, *[NOTICE] * has_older_masking(db))]


@lru_cache(8)  # Each tab of a run opens with it, and it takes two thirds of the time.
def conclusion(db: DuckDBPyConnection, run_id: str) -> Panel:
    """How a run failed, if it did, in the words of `triage`. Then where its time went, in those of `profile`."""
    return Panel("", text=[*_failure(db, run_id), *opening.opening(timings.gather(Run(db, run_id)))])


def _failure(db: DuckDBPyConnection, run_id: str) -> Iterator[Element]:
    (run,) = ask(db, "run_failure", run_id=run_id).rows
    if run["outcome"] == "crash" or run["message"]:
        yield from headlines.opening(db, run_id)
        if run["message"]:
            yield _quoted(run["message"])
    elif run["summary"]:
        yield Title(["The run was interrupted" if run["outcome"] == "interrupted" else "The run reported an error"])
        yield _quoted("\n".join(filter(None, [run["summary"], run["detail"]])))
        subject: list[Phrase] = [", for ", Quoted(run["address"])] if run["address"] else []
        blame = " It says that this is a bug in the provider." if run["is_provider_bug"] else ""
        others = f" It is the first of {run['errors']:,} errors." if run["errors"] > 1 else ""
        yield Paragraph([f"At line {run['line_no']}", *subject, f".{blame}{others}"])


def _quoted(text: str) -> Verbatim:
    return Verbatim(shortened(text, _LONGEST_QUOTE).splitlines())


def failure_findings(crashes: Panel, regressions: Panel, errors: Panel, deaths: Panel) -> Iterator[list[Phrase]]:
    """The first row of each of these panels, in a sentence."""
    for row in regressions.rows[:1]:
        release, fix = Quoted(f"{row['program']} {row['program_version']}"), Quoted(row["fixed_in"])
        yield [Quoted(signature_label(row)), " is back in ", release, ", after its fix in ", fix, "."]
    for row in crashes.rows[:1]:
        program = Quoted(row["program"] or "an unknown program")
        yield ["The most reported crash is ", Quoted(signature_label(row)), " in ", program, _reports(row)]
    for row in errors.rows[:1]:
        yield ["The most reported error is ", Quoted(row["signature"]), _reports(row)]
    for row in deaths.rows[:1]:
        total = counted(sum(other["failures"] for other in deaths.rows), "provider death")
        yield [f"Of {total}, {row['failures']:,} came in ", Quoted(fatal_call(row)), "."]


def time_findings(types: Panel, throttling: Panel) -> Iterator[list[Phrase]]:
    for row in types.rows[:1]:
        slowest: list[Phrase] = [
            f"The slowest resource type in {row['walk']} walks is ",
            Quoted(row["resource_type"] or "unknown"),
        ]
        if (row["failed_ms"] or 0) > (row["max_ms"] or 0):
            yield [*slowest, f": one visit took at least {spent(row, 'failed_ms')}, and failed."]
        elif row["timed"]:
            yield [*slowest, f": its median is {spent(row, 'p50_ms')}."]
    for row in throttling.rows[:1]:
        attempts = f"{row['throttled']:,} of {counted(row['attempts'], 'attempt')}"
        yield [Quoted(row["service"] or "An unknown service"), f" throttled {attempts}."]


def _reports(row: Record) -> str:
    return f", with {counted(row['reports'], 'report')}."
