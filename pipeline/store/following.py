"""Moves marks along with the panics and errors that they were made on.

A mark names a source and a line. When a log grows or an issue is edited, its source gets a new id. And a rebuild or an
edit may put the panic on another line. So the mark goes to the most similar panic or error of the new state.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import polars as pl

from pipeline.store.querying import Record, grouped_by

TableReader = Callable[[str], pl.LazyFrame]  # Takes a table's name.


def moved(marks: list[Record], before: TableReader, after: TableReader, source_id: str | None = None) -> list[Record]:
    """The marks, moved from the rows in `before` to those in `after`. One with no similar row keeps its line.

    They go to `source_id` if that is given, and else each stays with its own source.
    """
    result = []
    for table, follow, chosen in (
        ("panics", _new_place_of_panic, [mark for mark in marks if mark["error_id"] is None]),
        ("errors", _new_place_of_error, [mark for mark in marks if mark["error_id"] is not None]),
    ):
        if marked := {mark["source_id"] for mark in chosen}:
            old, new = _by_source(before(table), marked), _by_source(after(table), [source_id] if source_id else marked)
            for mark in chosen:
                target = source_id or mark["source_id"]
                result.append({**mark, "source_id": target, **follow(mark, old[mark["source_id"]], new[target])})
    return result


def _by_source(rows: pl.LazyFrame, source_ids: Collection[str]) -> defaultdict[str, list[Record]]:
    return grouped_by(rows.filter(pl.col("source_id").is_in(list(source_ids))).collect().to_dicts(), "source_id")


def _new_place_of_panic(mark: Record, old: Sequence[Record], new: Sequence[Record]) -> Record:
    """Either the top frame or the message must be the same: growth may add frames, and a new parser reword messages."""
    original = next((panic for panic in old if panic["line_no"] == mark["line_no"]), {})
    alike = [panic for panic in new if _equal_columns(panic, original, "top_frame", "message")]
    nearest = _most_similar(alike, mark, original, "top_frame", "message")
    return {"line_no": nearest["line_no"]} if nearest else {}


def _new_place_of_error(mark: Record, old: Sequence[Record], new: Sequence[Record]) -> Record:
    """The signature must be the same, or else summary and address: new rules or a longer detail change a signature."""
    original = next((error for error in old if error["error_id"] == mark["error_id"]), {})
    alike = [
        error
        for error in new
        if _equal_columns(error, original, "signature") or _equal_columns(error, original, "summary", "address") == 2
    ]
    nearest = _most_similar(alike, mark, original, "summary", "address", "detail", "signature")
    return {"line_no": nearest["line_no"], "error_id": nearest["error_id"]} if nearest else {}


def _equal_columns(row: Record, original: Record, *columns: str) -> int:
    return sum(column in original and row[column] == original[column] for column in columns)


def _most_similar(rows: Sequence[Record], mark: Record, original: Record, *columns: str) -> Record | None:
    """The row that equals the original in the most columns. Of several, the one nearest to the mark's line."""
    return min(
        rows,
        key=lambda row: (-_equal_columns(row, original, *columns), abs(row["line_no"] - mark["line_no"])),
        default=None,
    )
