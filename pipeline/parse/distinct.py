"""A log says the same things over and over, so what depends on a message alone is worked out once for each."""

import polars as pl


class Messages:
    """The distinct messages of one chunk: what follows a line's head, or the whole line if it has none."""

    def __init__(self) -> None:
        self.frame = pl.DataFrame(schema={"message": pl.String, "has_head": pl.Boolean})

    def add(self, lines: pl.Series, heads: pl.Series) -> pl.Series:
        """For each line, the row of its message in `frame`."""
        texts = lines.str.slice(heads.str.len_bytes().fill_null(0))
        found = pl.DataFrame({"message": texts, "has_head": heads.is_not_null()})
        # Grouping by hash and then checking is much quicker than grouping by text.
        keys = (texts.hash() ^ found["has_head"].cast(pl.UInt64)).to_frame("key").with_row_index()
        first = keys.select(pl.col("index").first().over("key")).to_series()
        first = first.zip_with(texts.gather(first) == texts, keys["index"])
        is_first = first == keys["index"]
        rows = (is_first.cum_sum() - 1).gather(first) + self.frame.height
        self.frame = pl.concat([self.frame, found.filter(is_first)], rechunk=True)
        return rows.alias("message_row")
