"""Lists every table, and fills the parsed ones from the stories of a group of whole runs."""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter

import polars as pl

from pipeline.derive.eval_steps import linked
from pipeline.derive.story import Story
from pipeline.runs.clocks import dated
from pipeline.scan.columns import column_of
from pipeline.tables import (
    api_calls,
    changes,
    errors,
    failures,
    panics,
    plugins,
    problems,
    rpcs,
    runs,
    stages,
    vertices,
    waits,
    walks,
    warnings,
)
from pipeline.tables.eval_steps import EVAL_STEPS
from pipeline.tables.schema import INTEGER, TEXT, TIMESTAMP, Row, Table
from pipeline.tables.sources import LEDGER_TABLES, LINES

Extractor = Callable[[Story], Iterator[Row]]
_EXTRACTORS: list[tuple[Table, Extractor]] = [
    (runs.RUNS, runs.runs),
    (plugins.PLUGINS, plugins.plugins),
    (plugins.PLUGIN_PROCESSES, plugins.plugin_processes),
    (walks.WALKS, walks.walks),
    (walks.GRAPH_TRANSFORMS, walks.graph_transforms),
    (vertices.VERTICES, vertices.vertices),
    (vertices.EDGES, vertices.edges),
    (waits.WAITS, waits.waits),
    (stages.STAGES, stages.stages),
    (rpcs.RPCS, rpcs.rpcs),
    (api_calls.API_CALLS, api_calls.api_calls),
    (errors.ERRORS, errors.errors),
    (warnings.WARNINGS, warnings.warnings),
    (changes.CHANGES, changes.changes),
    (changes.DRIFTS, changes.drifts),
    (panics.PANICS, panics.panics),
    (panics.GOROUTINES, panics.goroutines),
    (failures.DEATHS, failures.deaths),
    (failures.CASUALTIES, failures.casualties),
]

_FILLED_APART = (panics.FRAMES, problems.PROBLEMS, EVAL_STEPS)

PARSED = {table.name: table for table in (LINES, *(table for table, _ in _EXTRACTORS), *_FILLED_APART)}
TABLES = {table.name: table for table in (*LEDGER_TABLES, *PARSED.values())}


def extract(stories: Sequence[Story], eval_events: pl.DataFrame) -> dict[str, pl.DataFrame]:
    # A story with no first line is the text between runs. It can have problems, but no other rows.
    of_runs = [story for story in stories if story.run.segment.first_line is not None]
    frames = {table.name: _rows(table, extractor, of_runs) for table, extractor in _EXTRACTORS}
    frames[panics.FRAMES.name] = panics.frames(of_runs) if frames[panics.GOROUTINES.name] is not None else None
    frames[problems.PROBLEMS.name] = _rows(problems.PROBLEMS, problems.problems, stories)
    frames[EVAL_STEPS.name] = None if eval_events.is_empty() else EVAL_STEPS.conform(linked(eval_events, of_runs))
    return {name: rows.with_columns(dated(pl.col(TIMESTAMP))) for name, rows in frames.items() if rows is not None}


def _rows(table: Table, extractor: Extractor, stories: Sequence[Story]) -> pl.DataFrame | None:
    """One table's rows for all the stories. `source_id` and `run_id` are added here, so extractors leave them out."""
    columns = [column for column in table.columns if column.name not in ("source_id", "run_id")]
    values_of = itemgetter(*(column.name for column in columns))
    cells: list[object] = []  # Row after row: one flat list takes far less time and memory than a list of rows.
    keys = []
    for story in stories:
        start = len(cells)
        for row in extractor(story):
            cells += values_of(row)
        if count := (len(cells) - start) // len(columns):
            keys.append((story.run.source_id, story.run.run_id if story.run.segment.first_line else None, count))
    if not keys:
        return None
    ids = pl.DataFrame(keys, {"source_id": TEXT, "run_id": TEXT, "count": INTEGER}, orient="row")
    story_of_row = ids.select(pl.int_range(pl.len()).repeat_by("count").explode()).to_series()
    own = [column_of(column.name, cells[at :: len(columns)], column.type) for at, column in enumerate(columns)]
    return ids[story_of_row].hstack(own)[list(table.schema)]
