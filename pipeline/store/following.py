"""Keeps marks on what they were made on, when its line or its source changes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

import polars as pl

from pipeline.store.querying import Record

Scan = Callable[[str], pl.LazyFrame]  # A table, by its name.


def moved(marks: list[Record], before: Scan, after: Scan, source_id: str | None = None) -> list[Record]:
    """The marks, on the same panics and errors as found in a grown file, an edited issue or a rebuilt store."""
    result = []
    for table, follow, chosen in (
        ("panics", _on_panic, [mark for mark in marks if mark["error_id"] is None]),
        ("errors", _on_error, [mark for mark in marks if mark["error_id"] is not None]),
    ):
        if marked := {mark["source_id"] for mark in chosen}:
            old, new = _by_source(before(table), marked), _by_source(after(table), [source_id] if source_id else marked)
            for mark in chosen:
                target = source_id or mark["source_id"]
                result.append({**mark, "source_id": target, **follow(mark, old[mark["source_id"]], new[target])})
    return result


def _by_source(rows: pl.LazyFrame, source_ids: Collection[str]) -> defaultdict[str, list[Record]]:
    found = defaultdict(list)
    for row in rows.filter(pl.col("source_id").is_in(list(source_ids))).collect().iter_rows(named=True):
        found[row["source_id"]].append(row)
    return found


def _on_panic(mark: Record, old: Sequence[Record], new: Sequence[Record]) -> Record:
    """A panic that was cut short may have gained frames, and a newer parser may read its message differently."""
    was = next((panic for panic in old if panic["line_no"] == mark["line_no"]), {})
    alike = [panic for panic in new if _shared(panic, was, "top_frame", "message")]
    nearest = _likeliest(alike, mark, was, "top_frame", "message")
    return {"line_no": nearest["line_no"]} if nearest else {}


def _on_error(mark: Record, old: Sequence[Record], new: Sequence[Record]) -> Record:
    """New rules change an error's signature, and a file's growth may bring its detail."""
    was = next((error for error in old if error["error_id"] == mark["error_id"]), {})
    alike = [
        error for error in new if _shared(error, was, "signature") or _shared(error, was, "summary", "address") == 2
    ]
    nearest = _likeliest(alike, mark, was, "summary", "address", "detail", "signature")
    return {"line_no": nearest["line_no"], "error_id": nearest["error_id"]} if nearest else {}


def _shared(row: Record, was: Record, *columns: str) -> int:
    return sum(column in was and row[column] == was[column] for column in columns)


def _likeliest(rows: Sequence[Record], mark: Record, was: Record, *columns: str) -> Record | None:
    return min(
        rows, key=lambda row: (-_shared(row, was, *columns), abs(row["line_no"] - mark["line_no"])), default=None
    )
