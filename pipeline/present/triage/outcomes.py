"""Words how a run ended: as the headline of its reply, or as its line among several runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.analysis.triage.changes import Change
from pipeline.present.document import Element, Items, Paragraph, Phrase, Quoted, Title
from pipeline.present.text import counted, shortened
from pipeline.present.triage.phrases import LINE_CHARS, place
from pipeline.store.querying import Record

# By outcome, the worst first: what is said of one run, and of several.
_ENDINGS = {
    "crash": ("crashed", "crashed"),
    "error": ("failed", "failed"),
    "interrupted": ("was interrupted", "interrupted"),
    "unknown": ("does not show how it ended", "with no outcome in the log"),
    "success": ("succeeded", "succeeded"),
}
_DO_THE_WORK = ("plan", "apply", "destroy", "import", "refresh", "test")
_RUNS_LISTED = 100


def of_run(findings: Record, key: str, run: Record) -> list[Any]:
    return [row for row in findings[key] if row["run_id"] == run["run_id"]]


def that_matter(findings: Record) -> list[Record]:
    """The runs that went wrong or did some work, the worst first. An `init` that succeeded is none."""
    told_of = {row["run_id"] for key in ("changes", "drifts", "errors", "crashes", "waiting") for row in findings[key]}
    runs = [
        run
        for run in findings["runs"]
        if run["outcome"] not in ("success", "unknown") or run["command"] in _DO_THE_WORK or run["run_id"] in told_of
    ]
    return sorted(runs or findings["runs"][-1:], key=lambda run: list(_ENDINGS).index(run["outcome"]))


def headline(findings: Record, run: Record) -> str:
    """Such as `Apply failed: 1 error, 4 of 9 changes made`."""
    changes, errors = of_run(findings, "changes", run), len(of_run(findings, "errors", run))
    command = (run["command"] or "the run").capitalize()
    if run["outcome"] == "success" and run["added"] is not None and run["command"] != "import":
        return f"{command} complete: {run['added']:,} added, {run['changed']:,} changed, {run['destroyed']:,} destroyed"
    has_begun_work = run["added"] is not None or any(change["result"] for change in changes)
    is_a_plan = run["outcome"] in ("success", "unknown") and not (errors or has_begun_work)
    if is_a_plan and (planned := _planned(run, changes)):
        return f"Plan: {planned}"
    facts = ", ".join(filter(None, [counted(errors, "error") if errors else None, _progress(run, changes)]))
    return f"{command} {_ENDINGS[run['outcome']][0]}{': ' * bool(facts)}{facts}"


def _planned(run: Record, changes: Sequence[Change]) -> str | None:
    actions = Counter(change["action"] for change in changes)
    others = [f"{actions[action]:,} to {action}" for action in ("import", "move", "forget") if actions[action]]
    if run["to_add"] is None:
        return f"{counted(len(changes), 'change')}, with no summary in the log" if changes else None
    if run["to_add"] or run["to_change"] or run["to_destroy"]:
        counts = f"{run['to_add']:,} to add, {run['to_change']:,} to change, {run['to_destroy']:,} to destroy"
        return ", ".join([counts, *others])
    return ", ".join(others) or "no changes"


def _progress(run: Record, changes: Sequence[Change]) -> str | None:
    """Without its whole plan, an apply does not show how much it had to do."""
    results = [change["result"] for change in changes if change["action"] not in ("read", "move", "forget")]
    if not any(results) or None in results:
        return None
    if run["is_plan_cut"] or not (run["to_add"] is not None or "not_started" in results):
        return f"at least {counted(results.count('applied'), 'change')} made" if "applied" in results else None
    return f"{results.count('applied'):,} of {counted(len(results), 'change')} made"


def overview(findings: Record, runs: Sequence[Record]) -> Iterator[Element]:
    """A line for each of these runs."""
    outcomes = Counter(run["outcome"] for run in runs)
    tally = ", ".join(f"{count:,} {_ENDINGS[outcome][1]}" for outcome, count in outcomes.items())
    yield Title([f"{len(runs):,} runs: {tally}"], level=1)
    yield Items([run_line(findings, run) for run in runs[:_RUNS_LISTED]])
    if len(runs) > _RUNS_LISTED:
        yield Paragraph([f"The other {len(runs) - _RUNS_LISTED:,} are not listed."])


def run_line(findings: Record, run: Record) -> list[Phrase]:
    """Such as `web: failed, main.tf:5 acme_app.a: registry returned 503`."""
    name: Phrase = Quoted(run["unit"]) if run["unit"] else f"From line {run['first_line']}"
    errors, crashes = of_run(findings, "errors", run), of_run(findings, "crashes", run)
    if run["outcome"] == "crash":
        return [name, ": crashed, ", Quoted(crashes[0]["signature"])] if crashes else [name, ": crashed"]
    if run["outcome"] == "error" and errors:
        first = errors[0]
        where = place(first["config_file"], first["config_line"], first["address"])
        more = f" (and {counted(len(errors) - 1, 'more error')})" if len(errors) > 1 else ""
        return [name, ": failed, ", *where, ": " * bool(where), Quoted(shortened(first["reason"], LINE_CHARS)), more]
    words = headline(findings, run)
    return [name, ": ", words[0].lower() + words[1:].replace(":", ",", 1)]
