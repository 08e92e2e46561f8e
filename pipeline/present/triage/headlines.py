"""Words how each part of a reply opens: a heading that says what happened, and a sentence or two."""

from collections.abc import Iterator

from duckdb import DuckDBPyConnection

from pipeline.analysis.triage.crashes import CrashFinding, DeathFinding
from pipeline.analysis.triage.findings import Findings, TriagedRun, gather
from pipeline.present.document import Element, Paragraph, Phrase, Quoted, Title
from pipeline.present.text import duration
from pipeline.present.triage import outcomes
from pipeline.present.triage.phrases import HOSTS, run_name, with_version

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
        return list(of_death(findings["failures"][0], run))
    return list(of_kill(run) if run["killed_line"] else of_outcome(findings, run))


def of_crash(crash: CrashFinding, run: TriagedRun) -> Iterator[Element]:
    name: list[Phrase] = [" ", with_version(crash["program"], crash["program_version"])] if crash["program"] else []
    yield Title([_ORIGINS[crash["origin"]], *name, f" {_KINDS[crash['kind']]}"], level=1)
    if crash["failed_test"]:
        setting: list[Phrase] = [", in the test ", Quoted(crash["failed_test"])]
    else:
        setting = [f", under {HOSTS[crash['host']]}"] if crash["host"] else _running(run)
    repeats = f" It happens {crash['occurrences']} times in this report." if crash["occurrences"] > 1 else ""
    yield Paragraph([f"At line {crash['line_no']}", *setting, *_fatal_call(crash), ".", repeats])


def of_death(death: DeathFinding, run: TriagedRun) -> Iterator[Element]:
    name: list[Phrase] = ["A provider"]
    if death["plugin"]:
        name = [f"{_ORIGINS[death['kind']]} ", with_version(death["plugin"], death["plugin_version"])]
    ending = "crashed" if death["cause"] == "crashed_without_trace" else "died without a stack trace"
    yield Title([*name, " did not start" if death["operation"] == "start" else f" {ending}"], level=1)
    yield Paragraph([f"At line {death['line_no']}", *_running(run), *_fatal_call(death), "."])
    yield Paragraph([death["explanation"], " Evidence: ", Quoted(death["evidence"])])


def of_kill(run: TriagedRun) -> Iterator[Element]:
    yield Title(["Core was killed by the system"], level=1)
    yield Paragraph([f"At line {run['killed_line']}, running ", run_name(run), "."])
    yield Paragraph(["A kill leaves no stack trace. The usual cause is running out of memory."])


def of_outcome(findings: Findings, run: TriagedRun) -> Iterator[Element]:
    """For a run whose log shows no stack trace, no dead plugin and no kill."""
    stall = next((wait for wait in outcomes.rows_of_run(findings["waiting"], run) if wait["is_stalled"]), None)
    title = outcomes.headline(findings, run)
    if run["outcome"] == "crash":
        # Up to 0.14 core announces a plugin's crash as its own.
        title = "The run crashed, but the stack trace is not in this report"
    elif stall and run["outcome"] != "error":
        ending = "when it was interrupted" if run["outcome"] == "interrupted" else "where its log ends"
        title = f"The run had been waiting for {duration(stall['waited_ms'], 1000)} {ending}"
    yield Title([title], level=1)
    if run["version"] or run["unit"]:
        yield Paragraph(["Running ", run_name(run), "."])
    if outcomes.is_only_logged(findings, run) and not stall:
        yield Paragraph(["Terraform does not log how a run ends, nor every error. Its console output shows both."])


def _running(run: TriagedRun) -> list[Phrase]:
    return [", running ", run_name(run)] if run["tool"] or run["command"] or run["unit"] else []


def _fatal_call(finding: CrashFinding | DeathFinding) -> list[Phrase]:
    """What core had asked of the plugin: the RPC if the log names it, and else its kind."""
    if finding["rpc"]:
        return [", in the call ", Quoted(finding["rpc"])]
    return [f", during {finding['operation']}"] if finding["operation"] not in (None, "start") else []
