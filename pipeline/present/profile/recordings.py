"""Words the comparison of all that one `etl record` captured: a row for each plan and apply, against its own series."""

from collections.abc import Iterator, Sequence

from pipeline.analysis.profile.differences import Gate, LengthComparison
from pipeline.analysis.profile.runs import RunFacts
from pipeline.present.document import Element, Grid, Paragraph, Phrase, Quoted, Title, joined
from pipeline.present.profile.names import workspace_and_unit
from pipeline.present.text import counted, duration

BAD_ENDINGS = {"crash": "crashed", "interrupted": "was interrupted", "error": "failed"}


def overview(compared: Sequence[LengthComparison], gate: Gate | None) -> Iterator[Element]:
    failed = [one for one in compared if one["after"]["outcome"] in BAD_ENDINGS]
    slow = [one for one in compared if _is_too_slow(one)]
    counts = [f"{len(runs):,} {words}" for runs, words in ((failed, "did not succeed"), (slow, "too slow")) if runs]
    yield Title([f"{counted(len(compared), 'run')} of one recording{': ' * bool(counts)}{', '.join(counts)}"], level=1)
    if failed:
        endings = [[_run_name(one["after"]), f" {BAD_ENDINGS[one['after']['outcome']]}"] for one in failed]
        yield Paragraph([*joined(endings, "; "), "."])
    if gate:
        result = (
            f"{counted(len(slow), 'run')} past it, so the gate fails" if slow else "no run past it, so the gate passes"
        )
        yield Paragraph([f"On length alone, --fail-over {gate['fail_over'] * 100:g}% finds {result}."])
        if unjudged := sum(one["total"] is None for one in compared):
            yield Paragraph(
                [f"It could not judge {unjudged:,} of the {len(compared):,}, for lack of history or times."]
            )
    worst_first = sorted(compared, key=lambda one: 0 if one in failed else 1 if one in slow else 2)
    yield Grid(("run", "id", "took", "median", "result"), [_run_row(one) for one in worst_first], right=(2, 3))


def _is_too_slow(compared: LengthComparison) -> bool:
    return compared["gate"] is not None and compared["gate"]["is_over"]


def _run_name(run: RunFacts) -> Phrase:
    return Quoted(f"{run['command'] or 'a run'} {workspace_and_unit(run)}".rstrip())


def _run_row(compared: LengthComparison) -> list[Phrase]:
    run, total = compared["after"], compared["total"]
    took = "" if run["duration_ms"] is None else duration(run["duration_ms"], run["resolution_ms"])
    median = duration(total["before_ms"], total["before_resolution_ms"]) if total else ""
    if total is None:
        result = "too little history" if took else "no length to judge"
    elif total["is_real"] and total["before_ms"]:
        result = f"{total['after_ms'] / total['before_ms'] - 1:+.0%}"
    else:
        result = "no real difference"
    words = filter(None, [BAD_ENDINGS.get(run["outcome"]), result, "too slow" * _is_too_slow(compared)])
    return [_run_name(run), run["run_id"], took, median, ", ".join(words)]
