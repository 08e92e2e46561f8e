"""Links each eval step (0.4 to 0.13) to its walk and its vertex.

  root: eval: *terraform.EvalApply

That line names no vertex, and up to ten vertices interleave. The evidence, best first, is its `linked_by`:

  only_open_tree   just one vertex was between its `Entering eval tree` and `Exiting eval tree` lines
  error            the node then logged an error, whose vertex is known
  next_line        the very next line is that node's, and names a resource: `apply: acme_disk.a: executing Apply`

These lines are by far the most frequent event, so they stay in polars. What each run's story knows is put into small
tables, which are joined to them.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import polars as pl

from pipeline.derive.story import Story
from pipeline.scan.messages.steps import Applying, StateRead, Step

# The eval node that logs each of these steps as soon as it starts.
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
        # Each tuple starts with the run's index and, in the next four, a `seq`.
        self._runs: list[tuple[int, str, str]] = []
        self._walks: list[tuple[int, int, str | None]] = []
        self._repeats: list[tuple[int, int, bool]] = []  # From here on, whether the records are left out as copies.
        # From here on, the only open eval tree's vertex, or None.
        self._sole_trees: list[tuple[int, int, str | None]] = []
        self._named: list[tuple[int, int, str, str | None]] = []  # The node that would start here, and its vertex.
        # By run: where the error's visit starts, where the error is, its node, its vertex and its summary.
        self._errors: dict[int, list[tuple[int, int, str | None, str | None, str]]] = defaultdict(list)

    def note(self, story: Story) -> None:
        run = story.run.segment.index
        self._runs.append((run, story.run.source_id, story.run.run_id))
        self._walks += [
            (run, walk.start.seq, story.walk_id(walk)) for walk in story.walks.walks if walk.known_by != "console"
        ]
        for repeat in story.repeats:
            self._repeats += [(run, repeat.start, True), (run, repeat.stop, False)]
        # Every release with eval nodes has a clock of whole seconds.
        if not story.run.span.has_whole_seconds:
            return
        self._named += [
            (run, step.seq - 1, _NAMED_BY[type(step)], story.vertex_id(visit))
            for step, visit in story.walks.steps
            if type(step) in _NAMED_BY
        ]
        for error in story.errors:
            if error.reporter:
                visit_start = error.visit.start.seq if error.visit else 0
                self._errors[run].append(
                    (visit_start, error.reporter.seq, error.reporter.node, story.vertex_id(error.visit), error.summary)
                )
        if not story.walks.is_torn:
            self._note_sole_trees(story, run)

    def _note_sole_trees(self, story: Story, run: int) -> None:
        visits = [visit for visit in story.walks.visits if visit.entered]
        tree_lines = [(line.seq, index) for index, v in enumerate(visits) for line in (v.entered, v.exited) if line]
        open_trees: set[int] = set()
        for seq, index in sorted(tree_lines):
            was_sole = len(open_trees) == 1
            open_trees ^= {index}  # Its first line opens a tree, and its second closes it.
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
        """Links each error to the latest start of its node that lies within its visit, and has no error yet.

        If that node runs for several vertices at once, their lines look alike, and the choice among them is a guess.
        """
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
            # A line may list several errors. The first stands for them.
            for visit_start, seq, node, vertex_id, summary in {error[1]: error for error in reversed(errors)}.values():
                free = starts[run, node]
                if (index := bisect_left(free, seq) - 1) >= 0 and free[index] > visit_start:
                    rows.append((run, free.pop(index), vertex_id, summary))
        return pl.DataFrame(rows, {**_PLACE, "failed": pl.String(), "error": pl.String()}, orient="row")


def _as_of(steps: pl.DataFrame, changes: list[Any], name: str, dtype: pl.DataType) -> pl.Series:
    """For each step, the value of the last change at or before it in its run."""
    table = pl.DataFrame(changes, {**_PLACE, name: dtype}, orient="row").sort("run", "seq", maintain_order=True)
    return steps.select("run", "seq").join_asof(table, on="seq", by="run", check_sortedness=False)[name]
