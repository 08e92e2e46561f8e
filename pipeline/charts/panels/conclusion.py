"""The sentences that a page opens with."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from duckdb import DuckDBPyConnection

from pipeline.analysis.masking import has_older_masking
from pipeline.analysis.profile import timings
from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.analysis.triage.findings import gather
from pipeline.analysis.triage.requests import triage_stored
from pipeline.charts.panel import Panel
from pipeline.charts.panels.crashes import signature_label
from pipeline.charts.panels.words import phase_of, spent, spoken
from pipeline.present.document import Phrase, Quoted, Title
from pipeline.present.masking_notice import NOTICE
from pipeline.present.profile import opening
from pipeline.present.text import counted
from pipeline.present.triage.reply import document
from pipeline.store.querying import Record
from pipeline.store.snapshots import Store


def caveats(db: DuckDBPyConnection) -> list[Panel]:
    """Notes for the top of each page, if an older release filled the store or masked its secrets.

    Without the first, an empty panel would seem to say that the logs hold nothing of the kind.
    """
    behind = Store.behind(db)
    note = "This store is from an older release, and lacks what newer ones read from logs. `etl rebuild` adds it."
    notes = [note] if behind and behind[0].manifest().is_outdated else []
    return [Panel("", note=note) for note in (*notes, *[NOTICE] * has_older_masking(db))]


@lru_cache(8)  # Every tab of a run's page shows this, and it is the slowest part of the page.
def conclusion(db: DuckDBPyConnection, run_id: str) -> Panel:
    """What `etl show` says of a run, then where its time went, in the words of `etl profile`."""
    behind = Store.behind(db)
    findings = triage_stored(run_id, behind[0]) if behind else gather(db, [run_id], None)
    # Leave out the quoted log lines, which the page has elsewhere, and the masking notice, which `caveats` shows.
    account = document(findings | {"lines": [], "has_older_masking": False})
    time = list(opening.opening(timings.gather(ProfiledRun(db, run_id))))
    return Panel("", text=[*account, *([Title(["Time"]), *time] if time else [])])


def failure_findings(crashes: Panel, regressions: Panel, errors: Panel, deaths: Panel) -> Iterator[list[Phrase]]:
    """The report's opening sentences: the top result of each of these panels."""
    for row in regressions.rows[:1]:
        release, fix = Quoted(f"{row['program']} {row['program_version']}"), Quoted(row["fixed_in"])
        when = f" It was last seen there on {row['last_seen']}." if row["last_seen"] else ""
        yield [Quoted(signature_label(row)), " came back in ", release, ", after its fix in ", fix, f".{when}"]
    for row in crashes.rows[:1]:
        program = Quoted(row["program"] or "an unknown program")
        yield ["The most reported crash is ", Quoted(signature_label(row)), " in ", program, _reports(row)]
    for row in errors.rows[:1]:
        yield ["The most reported error is ", Quoted(row["signature"]), _reports(row)]
    if deaths.rows:
        yield _deaths_finding(deaths.rows)


def _deaths_finding(groups: list[Record]) -> list[Phrase]:
    """The chart has a bar for each operation and eval node, so an operation's deaths are spread over several bars."""
    total = counted(sum(group["failures"] for group in groups), "provider death")
    by_operation: Counter[str] = Counter()
    for group in groups:
        if group["operation"]:
            by_operation[group["operation"]] += group["failures"]
    if not by_operation:
        return [f"The logs show {total}, but not during which operation."]
    ((operation, deaths),) = by_operation.most_common(1)
    finding: list[Phrase] = [f"Of {total}, {deaths:,} came during ", Quoted(spoken(operation))]
    if node := next((group for group in groups if group["operation"] == operation and group["eval_node"]), None):
        finding += [f", {node['failures']:,} of them in the eval node ", Quoted(node["eval_node"])]
    return [*finding, "."]


def time_findings(types: Panel, throttling: Panel) -> Iterator[list[Phrase]]:
    for row in types.rows[:1]:
        slowest: list[Phrase] = [
            f"The slowest resource type in the {phase_of(row['walk'])} phase is ",
            Quoted(row["resource_type"] or "unknown"),
        ]
        if (row["failed_ms"] or 0) > (row["max_ms"] or 0):
            yield [*slowest, f": one resource took at least {spent(row, 'failed_ms')}, and failed."]
        elif row["timed"]:
            yield [*slowest, f": its median is {spent(row, 'p50_ms')}."]
    for row in throttling.rows[:1]:
        attempts = f"{row['throttled']:,} of {counted(row['attempts'], 'attempt')}"
        yield [Quoted(row["service"] or "An unknown service"), f" throttled {attempts}."]


def _reports(row: Record) -> str:
    return f", with {counted(row['reports'], 'report')}."
