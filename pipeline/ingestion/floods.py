"""Keeps a flood of lines that say nothing, such as a million blank ones, from the second pass.

The second pass holds a run's console text until the run ends, so smaller chunks alone would not bound the memory.
A flood is a stretch with no event, whose lines are all the same, or all too short for a frame or an address. Only its
first thousand lines are passed on. The table `lines` still gets every line.
"""

from dataclasses import replace

import polars as pl

from pipeline.scan.scanner import Scan

_LINES_KEPT = 1000
_SHORT_BYTES = 8


class FloodFilter:
    """Takes the scans of one `Scanner` in order, so that a flood is counted across chunks."""

    def __init__(self) -> None:
        self._last_text: str | None = None
        self._stretch_start = 0  # The line at which the last stretch began.

    def apply(self, scan: Scan) -> Scan:
        text, line_no = pl.col("text"), pl.col("line_no")
        above = text.shift(fill_value=pl.lit(self._last_text, pl.String))
        is_short = pl.max_horizontal(text.str.len_bytes(), above.str.len_bytes()) <= _SHORT_BYTES
        is_start = scan.records.select(~(text.eq_missing(above) | is_short) | (line_no == 1)).to_series()
        is_start = is_start.scatter(scan.events["row"].sort(), True)
        starts = scan.records.select(pl.when(is_start).then(line_no).forward_fill().fill_null(self._stretch_start))
        self._last_text, self._stretch_start = scan.records["text"][-1], starts.item(-1, 0)
        is_flood = line_no - starts.to_series() > _LINES_KEPT
        # `is_value` marks the values of a plan's attributes, which the assembler leaves out of a run's text.
        return replace(scan, records=scan.records.with_columns(pl.col("is_value") | is_flood))
