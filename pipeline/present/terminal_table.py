"""Lays out rows so that no line is wider than the terminal."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from pipeline.present.text import shortened

_GAP = "  "
_NARROWEST = 24  # A column is wrapped to no less than this, which is enough for an id.
_MOST_LINES = 4  # A value is cut off after as many characters as fill this many lines of the terminal.


def fitted(names: Sequence[str], rows: Sequence[Sequence[str]], is_number: Sequence[bool], width: int | None) -> str:
    """A table, whose widest columns wrap if need be. If even that is too wide, each row becomes a list."""
    widths = [max(map(cell_len, column)) for column in zip(names, *rows, strict=True)]
    if width is not None:
        rows = [[shortened(cell, _MOST_LINES * width) for cell in row] for row in rows]
        room = width - len(_GAP) * (len(names) - 1)
        cap = next((cap for cap in range(width, _NARROWEST - 1, -1) if sum(min(one, cap) for one in widths) <= room), 0)
        if not cap and sum(widths) > room:
            return _as_lists(names, rows or [[""] * len(names)], width)
        widths = [min(one, cap or one) for one in widths]
    rule = ["-" * one for one in widths]
    return "".join(line for row in (names, rule, *rows) for line in _wrapped_row(row, widths, is_number))


def _as_lists(names: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> str:
    left = min(max(map(cell_len, names)), width // 2)
    widths = [left, width - left - len(_GAP)]
    return "\n".join(
        "".join(line for pair in zip(names, row, strict=True) for line in _wrapped_row(pair, widths, [False, False]))
        for row in rows
    )


def _wrapped_row(cells: Sequence[str], widths: Sequence[int], is_right: Sequence[bool]) -> Iterator[str]:
    folded = [chop_cells(cell, max(width, 2)) or [""] for cell, width in zip(cells, widths, strict=True)]
    for pieces in zip_longest(*folded, fillvalue=""):
        yield _GAP.join(map(_padded, pieces, widths, is_right)).rstrip() + "\n"


def _padded(text: str, width: int, is_right: bool) -> str:
    space = " " * (width - cell_len(text))
    return space + text if is_right else text + space
