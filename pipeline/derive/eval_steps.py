"""Eval steps are the most frequent event by far, so they stay in columns and are joined to what each story knows."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import polars as pl

from pipeline.derive.story import Story
from pipeline.scan.messages.steps import Applying, StateRead, Step

# A step line that names the resource directly follows the start of this node.
_NAMED_BY: dict[type[Step], str] = {Applying: "EvalApply", StateRead: "EvalReadState"}
_PLACE: dict[str, Any] = {"run": pl.UInt32, "seq": pl.Int64}


def linked(steps: pl.DataFrame, stories: Sequence[Story]) -> pl.DataFrame:
    """Each `EvalStarted` of these runs, with its walk and, where something shows it, its vertex."""
    links = _Links()
    for story in stories:
        links.note(story)
    return links.frame(steps)


class _Links:
    def __init__(self) -> None:
        self._runs: list[tuple[int, str, str]] = []
        self._walks: list[tuple[int, int, str | None]] = []
        self._repeats: list[tuple[int, int, bool]] = []
        self._sole_trees: list[tuple[int, int, str | None]] = []
        self._named: list[tuple[int, int, str, str | None]] = []
        self._errors: dict[int, list[tuple[int, int, str | None, str | None, str]]] = defaultdict(list)

    def note(self, story: Story) -> None:
        run = story.run.segment.index
        self._runs.append((run, story.run.source_id, story.run.run_id))
        self._walks += [
            (run, walk.start.seq, story.walk_id(walk)) for walk in story.walks.walks if walk.known_by != "console"
        ]
        for repeat in story.repeats:
            self._repeats += [(run, repeat.start, True), (run, repeat.stop, False)]
        if not story.run.span.has_whole_seconds:
            return
        self._named += [
            (run, step.seq - 1, _NAMED_BY[type(step)], story.vertex_id(visit))
            for step, visit in story.walks.steps
            if type(step) in _NAMED_BY
        ]
        for error in story.errors:
            if error.reporter:
                floor = error.visit.start.seq if error.visit else 0
                self._errors[run].append(
                    (floor, error.reporter.seq, error.reporter.node, story.vertex_id(error.visit), error.summary)
                )
        if not story.walks.is_torn:
            self._note_sole_trees(story, run)

    def _note_sole_trees(self, story: Story, run: int) -> None:
        visits = [visit for visit in story.walks.visits if visit.entered]
        marks = [(mark.seq, index) for index, v in enumerate(visits) for mark in (v.entered, v.exited) if mark]
        open_trees: set[int] = set()
        for seq, index in sorted(marks):
            was_sole = len(open_trees) == 1
            open_trees ^= {index}
            if len(open_trees) == 1:
                self._sole_trees.append((run, seq, story.vertex_id(visits[next(iter(open_trees))])))
            elif was_sole:
                self._sole_trees.append((run, seq, None))

    def frame(self, steps: pl.DataFrame) -> pl.DataFrame:
        steps = steps.hstack(
            [
                _as_of(steps, self._repeats, "is_repeat", pl.Boolean()),
                _as_of(steps, self._walks, "walk_id", pl.String()),
                _as_of(steps, self._sole_trees, "sole", pl.String()),
            ]
        ).filter(pl.col("is_repeat").ne_missing(True))
        runs = pl.DataFrame(
            self._runs, {"run": pl.UInt32, "source_id": pl.String(), "run_id": pl.String()}, orient="row"
        )
        named = pl.DataFrame(self._named, {**_PLACE, "eval_node": pl.String(), "named": pl.String()}, orient="row")
        steps = (
            steps.join(runs, on="run", maintain_order="left")
            .join(named, on=["run", "seq", "eval_node"], how="left", maintain_order="left")
            .join(self._failed(steps), on=["run", "seq"], how="left", maintain_order="left")
        )
        links = {"sole": "only_open_tree", "failed": "error", "named": "next_line"}
        return steps.with_columns(
            logged_at="at",
            vertex_id=pl.coalesce(*links),
            linked_by=pl.coalesce(pl.when(pl.col(name).is_not_null()).then(pl.lit(how)) for name, how in links.items()),
        )

    def _failed(self, steps: pl.DataFrame) -> pl.DataFrame:
        """Gives each error the latest step of its node that has none yet. Concurrent steps of one node look alike."""
        nodes = {error[2] for errors in self._errors.values() for error in errors}
        starts: dict[tuple[int, str | None], list[int]] = defaultdict(list)
        wanted = (
            steps.filter(pl.col("run").is_in(list(self._errors)), pl.col("eval_node").is_in(list(nodes)))
            if nodes
            else steps.clear()
        )
        for run, seq, node in wanted.select("run", "seq", "eval_node").iter_rows():
            starts[run, node].append(seq)
        rows = []
        for run, errors in self._errors.items():
            for floor, seq, node, vertex_id, summary in {error[1]: error for error in reversed(errors)}.values():
                free = starts[run, node]
                if (index := bisect_left(free, seq) - 1) >= 0 and free[index] > floor:
                    rows.append((run, free.pop(index), vertex_id, summary))
        return pl.DataFrame(rows, {**_PLACE, "failed": pl.String(), "error": pl.String()}, orient="row")


def _as_of(steps: pl.DataFrame, changes: list[Any], name: str, dtype: pl.DataType) -> pl.Series:
    """For each step, the value of the last change at or before it in its run."""
    table = pl.DataFrame(changes, {**_PLACE, name: dtype}, orient="row").sort("run", "seq", maintain_order=True)
    return steps.select("run", "seq").join_asof(table, on="seq", by="run", check_sortedness=False)[name]
