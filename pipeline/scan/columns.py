"""Small expressions and patterns that the line-local stages share."""

from collections.abc import Callable

import polars as pl

from pipeline.scan.long_patterns import contains

DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
TIME = "[0-9]{2}:[0-9]{2}:[0-9]{2}"

# Only what decodes: polars fails a whole column for one bad escape or lone surrogate.
_ESCAPE = r'\\["\\/bfnrt]|\\u(?:[0-9a-ce-fA-CE-F][0-9a-fA-F]{3}|[dD][0-7][0-9a-fA-F]{2})'
_PAIR = r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
JSON_STRING = rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE}|{_PAIR})*"'


def only(condition: pl.Expr, value: pl.Expr) -> pl.Expr:
    """`value` where `condition` holds, else null."""
    return pl.when(condition).then(value)


def matching(text: pl.Series, pattern: str, among: pl.Series) -> pl.Series:
    """Whether each text matches, looking only where `among` holds."""
    rows = among.arg_true()
    hits = rows.filter(contains(text.gather(rows), pattern)) if len(rows) else rows  # Compiling takes time.
    return true_at(hits, len(text))


def true_at(rows: pl.Series | list[int], length: int) -> pl.Series:
    return pl.repeat(False, length, eager=True).scatter(rows, True)


def patched(
    frame: pl.DataFrame, is_affected: pl.Series, change: Callable[[pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    """The frame with some rows put through `change`, which may make several of one. Most rows need no such work."""
    if not is_affected.any():
        return frame
    place = f"place{frame.width}"  # Calls may nest.
    return spliced(frame, is_affected, change(frame.with_row_index(place).filter(is_affected)), place)


def spliced(frame: pl.DataFrame, is_replaced: pl.Series, rows: pl.DataFrame, place: str) -> pl.DataFrame:
    """The frame with these rows for the replaced ones. Their column `place` has the index that each goes to."""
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


def as_enum(names: pl.Series) -> pl.Series:
    return names.cast(pl.Enum(names.unique(maintain_order=True).drop_nulls()))


def from_json_string(quoted: pl.Expr) -> pl.Expr:
    """The text of a match of JSON_STRING."""
    return quoted.str.json_decode(pl.String)


def by_streak(values: pl.Series, read: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    """Neighbouring lines mostly share an envelope or prefix, so it is read once for them all."""
    starts = values.ne_missing(values.shift()).scatter(0, True)
    return read(values.filter(starts)).rechunk()[starts.cum_sum() - 1]


def once_per_streak(values: pl.Series, *readings: pl.Expr) -> pl.DataFrame:
    return by_streak(values, lambda firsts: firsts.to_frame().lazy().select(readings).collect())
