"""The `eval_steps` table. Its rows are made in polars, by `derive/eval_steps.py`."""

from pipeline.tables.schema import INTEGER, RUN_ID, SOURCE_ID, TEXT, TIMESTAMP, WALK_ID, Column, Table

EVAL_STEPS = Table(
    "eval_steps",
    "eval node started (0.4 to 0.13)",
    ("run_id", "line_no"),
    (
        RUN_ID,
        WALK_ID,
        Column("line_no", INTEGER, "The `eval:` line."),
        Column("logged_at", TIMESTAMP, "Its time."),
        Column("eval_node", TEXT, "Such as `EvalRefresh`."),
        Column("vertex_id", TEXT, "The line names no vertex, so this is null unless something else does."),
        Column("linked_by", TEXT, "How the vertex is known.", ("only_open_tree", "next_line", "error")),
        Column("error", TEXT, "The error that the node raised or reported. Wrappers that pass it on have none."),
        SOURCE_ID,
    ),
)
