"""Words how a run ended: as the headline of its reply, or as its line in a list of several runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypedDict, TypeVar

from pipeline.analysis.triage.changes import ChangeRow
from pipeline.analysis.triage.findings import Findings, TriagedRun
from pipeline.present.document import Element, Items, Paragraph, Phrase, Quoted, Title
from pipeline.present.text import counted, shortened
from pipeline.present.triage.phrases import LINE_CHARS, place

# By outcome, the worst first: what is said of one run, and what follows a count of several.
_ENDINGS = {
    "crash": ("crashed", "crashed"),
    "error": ("failed", "failed"),
    "interrupted": ("was interrupted", "interrupted"),
    "unknown": ("has no outcome in the log", "with no outcome in the log"),
    "success": ("succeeded", "succeeded"),
}
_MAIN_COMMANDS = ("plan", "apply", "destroy", "import", "refresh", "test")
_RUNS_LISTED = 100


class _OfRun(TypedDict):
    run_id: str


RowOfRun = TypeVar("RowOfRun", bound=_OfRun)


def rows_of_run(rows: Iterable[RowOfRun], run: TriagedRun) -> list[RowOfRun]:
    return [row for row in rows if row["run_id"] == run["run_id"]]


def main_runs(findings: Findings) -> list[TriagedRun]:
    """The runs that went wrong or did some work, the worst first. If there is none, as in a lone `init`, the last."""
    lists: list[Sequence[_OfRun]] = [findings[key] for key in ("changes", "drifts", "errors", "crashes", "waiting")]
    with_findings = {row["run_id"] for rows in lists for row in rows}
    runs = [
        run
        for run in findings["runs"]
        if run["outcome"] not in ("success", "unknown")
        or run["command"] in _MAIN_COMMANDS
        or run["run_id"] in with_findings
    ]
    return sorted(runs or findings["runs"][-1:], key=lambda run: list(_ENDINGS).index(run["outcome"]))


def headline(findings: Findings, run: TriagedRun) -> str:
    """Such as `Apply failed: 1 error, 4 of 9 changes made`."""
    changes, errors = rows_of_run(findings["changes"], run), len(rows_of_run(findings["errors"], run))
    command = (run["command"] or "the run").capitalize()
    if run["outcome"] == "success" and run["added"] is not None and run["command"] != "import":
        return f"{command} complete: {run['added']:,} added, {run['changed']:,} changed, {run['destroyed']:,} destroyed"
    has_begun_work = run["has_begun_applying"] or run["added"] is not None or any(one["result"] for one in changes)
    if not (errors or has_begun_work) and (planned := _plan_summary(run, changes)):
        if run["outcome"] in ("success", "unknown"):
            return f"Plan: {planned}"
        if run["outcome"] == "interrupted" and run["command"] in ("apply", "destroy") and run["to_add"] is not None:
            return f"{command} was stopped before any change. Its plan had {planned}"
    facts = ", ".join(filter(None, [counted(errors, "error") if errors else None, _changes_made(run, changes)]))
    ending = "logged no error" if is_only_logged(findings, run) else _ENDINGS[run["outcome"]][0]
    return f"{command} {ending}{': ' * bool(facts)}{facts}"


def is_only_logged(findings: Findings, run: TriagedRun) -> bool:
    """Whether it is a `TF_LOG` file with no failure and no work left under way, as a successful run's is."""
    return run["outcome"] == "unknown" and run["log_level"] is not None and not rows_of_run(findings["waiting"], run)


def _plan_summary(run: TriagedRun, changes: Sequence[ChangeRow]) -> str | None:
    actions = Counter(change["action"] for change in changes)
    others = [f"{actions[action]:,} to {action}" for action in ("import", "move", "forget") if actions[action]]
    if run["to_add"] is None:
        return f"{counted(len(changes), 'change')}, with no summary in the log" if changes else None
    if run["to_add"] or run["to_change"] or run["to_destroy"]:
        counts = f"{run['to_add']:,} to add, {run['to_change']:,} to change, {run['to_destroy']:,} to destroy"
        return ", ".join([counts, *others])
    return ", ".join(others) or "no changes"


def _changes_made(run: TriagedRun, changes: Sequence[ChangeRow]) -> str | None:
    """`4 of 9 changes made` or, if the log lacks the whole plan and so the total, `at least 4 changes made`."""
    results = [change["result"] for change in changes if change["action"] not in ("read", "move", "forget")]
    if not any(results) or None in results:
        return None
    if run["is_plan_cut"] or not (run["to_add"] is not None or "not_started" in results):
        return f"at least {counted(results.count('applied'), 'change')} made" if "applied" in results else None
    return f"{results.count('applied'):,} of {counted(len(results), 'change')} made"


def overview(findings: Findings, runs: Sequence[TriagedRun]) -> Iterator[Element]:
    """A line for each of these runs."""
    outcomes = Counter(run["outcome"] for run in runs)
    tally = ", ".join(f"{count:,} {_ENDINGS[outcome][1]}" for outcome, count in outcomes.items())
    yield Title([f"{len(runs):,} runs: {tally}"], level=1)
    yield Items([_run_line(findings, run) for run in runs[:_RUNS_LISTED]])
    if len(runs) > _RUNS_LISTED:
        yield Paragraph([f"The other {len(runs) - _RUNS_LISTED:,} are not listed."])


def _run_line(findings: Findings, run: TriagedRun) -> list[Phrase]:
    name: Phrase = Quoted(run["unit"]) if run["unit"] else f"From line {run['first_line']}"
    return [name, ": ", *(failure_line(findings, run) or [headline_in_line(findings, run)])]


def failure_line(findings: Findings, run: TriagedRun) -> list[Phrase]:
    """Such as `failed, main.tf:5 acme_app.a: registry returned 503`. Empty if it has no crash or error."""
    errors, crashes = rows_of_run(findings["errors"], run), rows_of_run(findings["crashes"], run)
    if run["outcome"] == "crash":
        return ["crashed, ", Quoted(crashes[0]["signature"])] if crashes else ["crashed"]
    if run["outcome"] != "error" or not errors:
        return []
    first = errors[0]
    where = place(first["config_file"], first["config_line"], first["address"])
    more = f" (and {counted(len(errors) - 1, 'more error')})" if len(errors) > 1 else ""
    return ["failed, ", *where, ": " * bool(where), Quoted(shortened(first["reason"], LINE_CHARS)), more]


def headline_in_line(findings: Findings, run: TriagedRun) -> str:
    """The headline as it reads after a colon: `apply complete, 4 added, 0 changed, 0 destroyed`."""
    words = headline(findings, run)
    return words[0].lower() + words[1:].replace(":", ",", 1)
