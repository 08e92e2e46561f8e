"""Words what happened, in a heading and a sentence or two: how each part of a reply opens."""

from collections.abc import Iterator

from duckdb import DuckDBPyConnection

from pipeline.analysis.triage.findings import gather
from pipeline.present.document import Element, Paragraph, Phrase, Quoted, Title
from pipeline.present.text import duration
from pipeline.present.triage import outcomes
from pipeline.present.triage.phrases import HOSTS, named, run_name
from pipeline.store.querying import Record

_ORIGINS = {"core": "Core", "provider": "Provider", "provisioner": "Provisioner", None: "Terraform or a plugin"}
_KINDS = {
    "panic": "panicked",
    "fatal": "hit a fatal error",
    "signal": "was stopped by a signal",
    "recovered": "recovered from a panic",
}


def opening(db: DuckDBPyConnection, run_id: str) -> list[Element]:
    """The heading and first sentences of a stored run's reply."""
    findings = gather(db, [run_id], None)
    (run,) = findings["runs"]
    if findings["crashes"]:
        return list(of_crash(findings["crashes"][0], run))
    if findings["failures"]:
        return list(of_failure(findings["failures"][0], run))
    return list(of_kill(run) if run["killed_line"] else without_death(findings, run))


def _during(row: Record, run: Record) -> list[Phrase]:
    call: list[Phrase] = [", in the call ", Quoted(row["rpc"])] if row["rpc"] else []
    operation = f", during {row['operation']}" if row["operation"] not in (None, "start") and not call else ""
    if row.get("failed_test"):
        running: list[Phrase] = [", in the test ", Quoted(row["failed_test"])]
    elif row.get("host"):
        running = [f", under {HOSTS[row['host']]}"]
    else:
        running = [", running ", run_name(run)] if run["tool"] or run["command"] or run["unit"] else []
    return [f"At line {row['line_no']}", *running, *call, operation, "."]


def of_crash(crash: Record, run: Record) -> Iterator[Element]:
    name: list[Phrase] = [" ", named(crash["program"], crash["program_version"])] if crash["program"] else []
    yield Title([_ORIGINS[crash["origin"]], *name, f" {_KINDS[crash['kind']]}"], level=1)
    repeats = f" It happens {crash['occurrences']} times in this report." if crash["occurrences"] > 1 else ""
    yield Paragraph([*_during(crash, run), repeats])


def of_failure(failure: Record, run: Record) -> Iterator[Element]:
    plugin = failure["plugin"]
    name: list[Phrase] = (
        [f"{_ORIGINS[failure['kind']]} ", named(plugin, failure["plugin_version"])] if plugin else ["A provider"]
    )
    yield Title(
        [*name, " did not start" if failure["operation"] == "start" else " died without a stack trace"], level=1
    )
    yield Paragraph(_during(failure, run))
    yield Paragraph([failure["explanation"], " Evidence: ", Quoted(failure["evidence"])])


def of_kill(run: Record) -> Iterator[Element]:
    yield Title(["Core was killed by the system"], level=1)
    yield Paragraph([f"At line {run['killed_line']}, running ", run_name(run), "."])
    yield Paragraph(["A kill leaves no stack trace. The usual cause is running out of memory."])


def without_death(findings: Record, run: Record) -> Iterator[Element]:
    """For a run in which nothing is seen to die."""
    stall = next((wait for wait in outcomes.of_run(findings, "waiting", run) if wait["is_stalled"]), None)
    title = outcomes.headline(findings, run)
    if run["outcome"] == "crash":
        title = "Core crashed, but the stack trace is not in this report"
    elif stall and run["outcome"] != "error":
        title = f"The run ends after waiting for {duration(stall['waited_ms'], 1000)}"
    yield Title([title], level=1)
    if run["version"] or run["unit"]:
        yield Paragraph(["Running ", run_name(run), "."])
