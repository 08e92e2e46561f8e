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
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import polars as pl

from pipeline.derive.story import Story
from pipeline.scan.messages.steps import Applying, StateRead, Step

# The eval node that logs each of these steps as soon as it starts.
_NAMED_BY: dict[type[Step], str] = {Applying: "EvalApply", StateRead: "EvalReadState"}
_PLACE: dict[str, Any] = {"run": pl.UInt32, "seq": pl.Int64}
_Rows = Iterator[tuple[object, ...]]  # One story's rows of a small table. Each starts with a `seq`.


def linked(steps: pl.DataFrame, stories: Sequence[Story]) -> pl.DataFrame:
    """Each `EvalStarted` of these runs, with its walk and, where something shows it, its vertex."""
    # Every release with eval nodes has a clock of whole seconds.
    old_stories = [story for story in stories if story.run.span.has_whole_seconds]
    steps = steps.with_columns(
        _as_of(steps, _table(stories, _repeats, is_repeat=pl.Boolean)),
        _as_of(steps, _table(stories, _walk_starts, walk_id=pl.String)),
        _as_of(steps, _table(old_stories, _sole_trees, sole=pl.String)),
    ).filter(pl.col("is_repeat").ne_missing(True))
    ids = [(story.run.segment.index, story.run.source_id, story.run.run_id) for story in stories]
    runs = pl.DataFrame(ids, {"run": pl.UInt32, "source_id": pl.String, "run_id": pl.String}, orient="row")
    named = _table(old_stories, _named, eval_node=pl.String, named=pl.String)
    steps = (
        steps.join(runs, on="run", maintain_order="left")
        .join(named, on=["run", "seq", "eval_node"], how="left", maintain_order="left")
        .join(_failed(steps, old_stories), on=["run", "seq"], how="left", maintain_order="left")
    )
    links = {"sole": "only_open_tree", "failed": "error", "named": "next_line"}
    return steps.with_columns(
        logged_at="at",
        vertex_id=pl.coalesce(*links),
        linked_by=pl.coalesce(pl.when(pl.col(name).is_not_null()).then(pl.lit(how)) for name, how in links.items()),
    )


def _table(stories: Sequence[Story], rows_of: Callable[[Story], _Rows], **columns: Any) -> pl.DataFrame:
    rows = [(story.run.segment.index, *row) for story in stories for row in rows_of(story)]
    return pl.DataFrame(rows, _PLACE | columns, orient="row")


def _as_of(steps: pl.DataFrame, changes: pl.DataFrame) -> pl.Series:
    """For each step, the value of the last change at or before it in its run."""
    changes = changes.sort("run", "seq", maintain_order=True)
    return steps.select("run", "seq").join_asof(changes, on="seq", by="run", check_sortedness=False).to_series(-1)


def _walk_starts(story: Story) -> _Rows:
    return ((walk.start.seq, story.walk_id(walk)) for walk in story.walks.walks if walk.known_by != "console")


def _repeats(story: Story) -> _Rows:
    """From here on, whether the records are left out as copies."""
    for repeat in story.repeats:
        yield from ((repeat.start, True), (repeat.stop, False))


def _sole_trees(story: Story) -> _Rows:
    """From here on, the only open eval tree's vertex, or None."""
    visits = [] if story.walks.is_torn else [visit for visit in story.walks.visits if visit.entered]
    tree_lines = [(line.seq, index) for index, v in enumerate(visits) for line in (v.entered, v.exited) if line]
    open_trees: set[int] = set()
    for seq, index in sorted(tree_lines):
        was_sole = len(open_trees) == 1
        open_trees ^= {index}  # Its first line opens a tree, and its second closes it.
        if len(open_trees) == 1:
            yield seq, visits[next(iter(open_trees))].id
        elif was_sole:
            yield seq, None


def _named(story: Story) -> _Rows:
    """The node that would start here, and its vertex."""
    for step, visit in story.walks.steps:
        if type(step) in _NAMED_BY:
            yield step.seq - 1, _NAMED_BY[type(step)], visit.id


def _failed(steps: pl.DataFrame, stories: Sequence[Story]) -> pl.DataFrame:
    """Links each error to the latest start of its node that lies within its visit, and has no error yet.

    If that node runs for several vertices at once, their lines look alike, and the choice among them is a guess.
    """
    # A line may list several errors. The first stands for them.
    reported = {
        (story.run.segment.index, error.reporter.seq, error.reporter.node): error
        for story in stories
        for error in reversed(story.errors)
        if error.reporter
    }
    runs, nodes = {run for run, _, _ in reported}, {node for _, _, node in reported}
    wanted = steps.filter(pl.col("run").is_in(runs), pl.col("eval_node").is_in(nodes)) if reported else steps.clear()
    starts: dict[tuple[int, str], list[int]] = defaultdict(list)
    for run, seq, node in wanted.select("run", "seq", "eval_node").iter_rows():
        starts[run, node].append(seq)
    rows = []
    for (run, seq, node), error in reported.items():
        free, visit_start = starts[run, node], error.visit.start.seq if error.visit else 0
        if (index := bisect_left(free, seq) - 1) >= 0 and free[index] > visit_start:
            rows.append((run, free.pop(index), error.visit and error.visit.id, error.summary))
    return pl.DataFrame(rows, {**_PLACE, "failed": pl.String(), "error": pl.String()}, orient="row")
