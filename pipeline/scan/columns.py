"""Small operations on columns, and patterns, that the steps of the first pass share."""

import json
from collections.abc import Callable, Sequence

import polars as pl

from pipeline.scan.long_patterns import contains

DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
TIME = "[0-9]{2}:[0-9]{2}:[0-9]{2}"

# JSON_STRING matches only valid strings, since polars fails a whole column for one bad escape or lone surrogate.
_ESCAPE = r'\\["\\/bfnrt]|\\u(?:[0-9a-ce-fA-CE-F][0-9a-fA-F]{3}|[dD][0-7][0-9a-fA-F]{2})'
_PAIR = r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
JSON_STRING = rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE}|{_PAIR})*"'


def only(condition: pl.Expr, value: pl.Expr) -> pl.Expr:
    """`value` where `condition` holds, else null."""
    return pl.when(condition).then(value)


def matching(text: pl.Series, pattern: str, among: pl.Series) -> pl.Series:
    """Whether each text matches, looking only where `among` holds."""
    return passing(text, lambda chosen: contains(chosen, pattern), among)


def passing(text: pl.Series, test: Callable[[pl.Series], pl.Series], among: pl.Series) -> pl.Series:
    """Whether each text passes the test, which is given only those where `among` holds."""
    rows = among.arg_true()
    hits = rows.filter(test(text.gather(rows))) if len(rows) else rows  # Even with no rows, a pattern is compiled.
    return true_at(hits, len(text))


def true_at(rows: pl.Series | list[int], length: int) -> pl.Series:
    return pl.repeat(False, length, eager=True).scatter(rows, True)


def patched(
    frame: pl.DataFrame, is_affected: pl.Series, change: Callable[[pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    """The frame with only the affected rows put through `change`, which may turn one row into several."""
    if not is_affected.any():
        return frame
    place = f"place{frame.width}"  # Calls may nest.
    return spliced(frame, is_affected, change(frame.with_row_index(place).filter(is_affected)), place)


def spliced(frame: pl.DataFrame, is_replaced: pl.Series, rows: pl.DataFrame, place: str) -> pl.DataFrame:
    """The frame with `rows` in place of the replaced ones. Their column named `place` has the index of each."""
    places, names = rows[place], frame.columns
    new = pl.DataFrame({"place": places}).with_row_index(offset=frame.height)
    kept = (~is_replaced).arg_true()
    order = pl.DataFrame({"index": kept, "place": kept}).merge_sorted(new, "place")["index"]
    if len(order) == frame.height:  # Each row stays in its place, so only the columns that changed need to be copied.
        replaced = frame[places]
        names = [name for name in names if not rows[name].equals(replaced[name])]
    # One column at a time, as two more copies of a whole chunk's records would be the peak of a worker's memory.
    columns = {name: pl.concat([frame[name], rows[name]], rechunk=True)[order] for name in names}
    return pl.DataFrame([columns.get(column.name, column) for column in frame])


def column_of(name: str, values: Sequence[object], dtype: pl.DataType) -> pl.Series:
    """The same as `pl.Series`. That makes a series of each value that is a list, which takes ten times as long."""
    if isinstance(dtype, pl.List):
        return pl.Series(name, [json.dumps(values)]).str.json_decode(pl.List(dtype)).explode()
    return pl.Series(name, values, dtype)


def as_enum(names: pl.Series) -> pl.Series:
    return names.cast(pl.Enum(names.unique(maintain_order=True).drop_nulls()))


def from_json_string(quoted: pl.Expr) -> pl.Expr:
    """The text of a match of JSON_STRING."""
    return quoted.str.json_decode(pl.String)


def by_streak(values: pl.Series, read: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    """The same as `read(values)`, but reads each streak of equal values once. Neighbours often share a prefix."""
    starts = values.ne_missing(values.shift()).scatter(0, True)
    return read(values.filter(starts)).rechunk()[starts.cum_sum() - 1]


def once_per_streak(values: pl.Series, *readings: pl.Expr) -> pl.DataFrame:
    """`by_streak`, for expressions."""
    return by_streak(values, lambda firsts: firsts.to_frame().lazy().select(readings).collect())
