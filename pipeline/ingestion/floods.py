"""Keeps a flood of one repeated line, such as a million blank ones, from the second pass.

The second pass holds a run's console text until the run ends, so smaller chunks alone would not bound the memory.
It learns nothing from a line that only repeats the thousand above it. The table `lines` still gets every line.
"""

from dataclasses import replace

import polars as pl

from pipeline.scan.scanner import Scan

_MOST_REPEATS = 1000


class FloodFilter:
    """Takes the scans of one `Scanner` in order, so that a flood is counted across chunks."""

    def __init__(self) -> None:
        self._last_text: str | None = None
        self._repeats_since = 0  # The first line that had that text.

    def apply(self, scan: Scan) -> Scan:
        text, line_no = pl.col("text"), pl.col("line_no")
        is_new = text.ne_missing(text.shift(fill_value=pl.lit(self._last_text, pl.String))) | (line_no == 1)
        since = scan.records.select(pl.when(is_new).then(line_no).forward_fill().fill_null(self._repeats_since))
        self._last_text, self._repeats_since = scan.records["text"][-1], since.item(-1, 0)
        is_flood = (scan.records["line_no"] - since.to_series() > _MOST_REPEATS).scatter(scan.events["row"], False)
        # The assembler leaves an attribute's value out of a run's text, and so these lines too.
        return replace(scan, records=scan.records.with_columns(pl.col("is_value") | is_flood))
