"""A log says the same things over and over, so what depends on a message alone is worked out once for each."""

import polars as pl

from pipeline.scan.columns import matching
from pipeline.scan.routine import ROUTINE, SIGNS_OF_A_VALUE, without_unread_fields


class Messages:
    """The distinct messages of one chunk: what follows a line's head, or the whole line if it has none."""

    def __init__(self) -> None:
        self.texts = pl.Series("message", [], pl.String)
        self.has_head = pl.Series([], dtype=pl.Boolean)
        self.is_routine = self._has_literal = pl.Series([], dtype=pl.Boolean)  # Both are set by `sift`.

    def add(self, lines: pl.Series, heads: pl.Series) -> pl.Series:
        """Adds the lines' messages, each once. Returns, for each line, the row of its message."""
        texts, has_head = lines.str.slice(heads.str.len_bytes().fill_null(0)), heads.is_not_null()
        texts = without_unread_fields(texts, heads)
        # `first` is the first line with the same message. Grouping by hash and then comparing the texts takes half as
        # long as grouping by text.
        keys = (texts.hash() ^ has_head.cast(pl.UInt64)).to_frame("key").with_row_index()
        first = keys.select(pl.col("index").first().over("key")).to_series()
        first = first.zip_with(texts.gather(first) == texts, keys["index"])
        is_first = first == keys["index"]
        rows = (is_first.cum_sum() - 1).gather(first) + len(self.texts)
        self.texts = pl.concat([self.texts, texts.filter(is_first)], rechunk=True)
        self.has_head = pl.concat([self.has_head, has_head.filter(is_first)], rechunk=True)
        return rows.alias("message_row")

    def drop(self, rows: pl.Series) -> None:
        """Blanks messages whose lines are read anew."""
        self.texts = self.texts.scatter(rows.unique().sort(), None)

    def sift(self, *literals: str) -> None:
        """Looks for all these rare texts in one quick pass, after which `containing` has few messages left to test.

        A message that has one of them is never taken for routine.
        """
        self._has_literal = self.texts.str.contains("|".join(map(pl.escape_regex, (*literals, *SIGNS_OF_A_VALUE))))
        self.is_routine = matching(self.texts, ROUTINE, among=~self._has_literal)

    def containing(self, pattern: str) -> pl.Series:
        """Whether each message has a pattern. Every match of it must hold one of the texts that were sifted for."""
        return matching(self.texts, pattern, among=self._has_literal)
