"""Words the comparison of a whole recording: a row for each of its plans and applies, each against its own series."""

from collections.abc import Iterator

from pipeline.present.document import Element, Grid, Paragraph, Phrase, Quoted, Title, joined
from pipeline.present.text import counted, duration
from pipeline.store.querying import Record

ENDINGS = {"crash": "crashed", "interrupted": "was interrupted", "error": "failed"}


def overview(judged: list[Record], gate: Record | None) -> Iterator[Element]:
    failed = [one for one in judged if one["after"]["outcome"] in ENDINGS]
    slow = [one for one in judged if one["gate"] and one["gate"]["is_over"]]
    counts = [f"{len(runs):,} {words}" for runs, words in ((failed, "did not succeed"), (slow, "too slow")) if runs]
    yield Title([f"{counted(len(judged), 'run')} of one recording{': ' * bool(counts)}{', '.join(counts)}"], level=1)
    if failed:
        endings = [[_name(one["after"]), f" {ENDINGS[one['after']['outcome']]}"] for one in failed]
        yield Paragraph([*joined(endings, "; "), "."])
    if gate:
        verdict = (
            f"{counted(len(slow), 'run')} past it, so the gate fails" if slow else "no run past it, so the gate passes"
        )
        yield Paragraph([f"On length alone, --fail-over {gate['fail_over'] * 100:g}% finds {verdict}."])
        if unjudged := sum(one["total"] is None for one in judged):
            yield Paragraph([f"It could not judge {unjudged:,} of the {len(judged):,}, for lack of history or times."])
    first = [*failed, *(one for one in slow if one not in failed)]
    rows = [_row(one) for one in (*first, *(one for one in judged if one not in first))]
    yield Grid(("run", "id", "took", "median", "result"), rows, right=(2, 3))


def _name(run: Record) -> Phrase:
    workspace = None if run["workspace"] in (None, "default") else f"of {run['workspace']}"
    return Quoted(" ".join(filter(None, [run["command"] or "a run", workspace, run["unit"] and f"in {run['unit']}"])))


def _row(judged: Record) -> list[Phrase]:
    run, total = judged["after"], judged["total"]
    took = "" if run["duration_ms"] is None else duration(run["duration_ms"], run["resolution_ms"])
    median = duration(total["before_ms"], total["before_resolution_ms"]) if total else ""
    if total is None:
        result = "too little history" if took else "no length to judge"
    elif total["is_real"] and total["before_ms"]:
        result = f"{total['after_ms'] / total['before_ms'] - 1:+.0%}"
    else:
        result = "no real difference"
    is_over = judged["gate"] and judged["gate"]["is_over"]
    words = filter(None, [ENDINGS.get(run["outcome"]), result, is_over and "too slow"])
    return [_name(run), run["run_id"], took, median, ", ".join(words)]
