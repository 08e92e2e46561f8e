"""Puts a run's times on one clock, in microseconds.

  2024-03-04T05:06:07.123+0100 [INFO]  Terraform version: 1.7.4       the log's own time: `at`
  2024-03-04T04:06:09.1234567Z acme_disk.a: Creating...               a CI system's time, in the prefix: `stamp`

The two may differ by any amount, so a run uses only one. It goes by the stamps if more of its events have only a stamp
than have a time of their own, unless its banner has a time. Otherwise it goes by the log's clock.

A time of day with no date, as Terragrunt prints, is taken to be on 1 January 1970.
"""

import polars as pl

from pipeline.scan.columns import by_streak, only, patched
from pipeline.scan.envelopes import read_heads
from pipeline.scan.messages.banner import Banner

HOUR = 3_600_000_000
DAY = 24 * HOUR


def dated(at: pl.Expr) -> pl.Expr:
    """The time if it has a date, else null. Times with no date still give durations, even across midnight."""
    return pl.when(at.cast(pl.Int64) > 365 * DAY).then(at)


def bounds(at: pl.Expr) -> dict[str, pl.Expr]:
    """Aggregates a run's earliest and latest time, and its first and last line with a time of its own."""
    timed = only(at.is_not_null() & pl.col("is_precise").is_not_null(), pl.col("line_no"))
    return {"first_at": at.min(), "last_at": at.max(), "first_timed_line": timed.min(), "last_timed_line": timed.max()}


def _zone(offset_minutes: pl.Expr) -> pl.Expr:
    return offset_minutes.fill_null(0).cast(pl.Int64) * 60_000_000


def _read_stamps(stamps: pl.Series) -> pl.DataFrame:
    return by_streak(stamps.alias("head"), read_heads).drop("level")


def with_clocks(spans: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Chooses each run's clock. For a run that goes by the stamps, sets `stamp_ms` to their resolution."""
    spans = spans.with_columns(pl.col("first_at", "last_at") - _zone(pl.col("offset")))
    if events["stamp"].null_count() == events.height:
        return spans.with_columns(stamp_ms=pl.lit(None, pl.Float64))
    is_dated, is_stamped = pl.col("is_precise").is_not_null(), pl.col("stamp").is_not_null()
    has_dated_banner = (is_dated & (pl.col("event") == Banner.__name__)).any()
    goes_by_stamps = ((is_stamped & ~is_dated).sum() > is_dated.sum()) & ~has_dated_banner
    if (stamped := events.filter(goes_by_stamps.over("run") & is_stamped)).is_empty():
        return spans.with_columns(stamp_ms=pl.lit(None, pl.Float64))
    stamps = stamped.select("run").hstack(_read_stamps(stamped["stamp"])).drop_nulls("at")
    clocks = stamps.group_by("run").agg(
        stamp_ms=pl.when(pl.col("is_precise").any()).then(1.0).otherwise(1000.0), stamp_offset=pl.col("offset").first()
    )
    offset = pl.when(pl.col("stamp_ms").is_null()).then("offset").otherwise("stamp_offset")
    return spans.join(clocks, on="run", how="left", maintain_order="left").with_columns(offset=offset)


def on_one_clock(rows: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """Sorts the rows by run, sets `at` from the run's clock, and moves it to UTC.

    Up to 0.14 Terraform's own lines have no zone. They take that of the run's lines about plugins, which have one.
    """

    def by_stamps(rows: pl.DataFrame) -> pl.DataFrame:
        at = pl.col("at").forward_fill()
        # If a time with no date goes back by more than half a day, midnight has passed.
        midnights = ((at < DAY) & (at.diff() < -DAY / 2)).fill_null(False).cum_sum().cast(pl.Int64)
        rows = rows.with_columns(_read_stamps(rows["stamp"]))
        return rows.with_columns((at + midnights * DAY).over("run"), pl.col("offset").forward_fill().over("run"))

    rows = rows if rows["run"].is_sorted() else rows.sort("run", maintain_order=True)
    clocks = spans.select("run", "stamp_ms", zone="offset").sort("run")
    rows = rows.hstack(clocks.drop("run")[clocks["run"].search_sorted(rows["run"])])
    rows = patched(rows, rows["stamp_ms"].is_not_null(), by_stamps)
    at = pl.col("at") - _zone(pl.coalesce("offset", "zone"))
    return rows.with_columns(at=at).drop("offset", "zone", "stamp", "stamp_ms")


def with_bounds(spans: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Sets the `bounds` of some runs from these events alone.

    Those are the runs that go by the stamps, and those whose only time is that of a line above their first.
    """
    wanted = spans.filter(pl.col("stamp_ms").is_not_null() | pl.col("first_at").is_null()).select("run", "first_line")
    timed = events.select("run", "line_no", "at", "is_precise").drop_nulls("at").join(wanted, on="run")
    found = timed.filter(pl.col("line_no") >= pl.col("first_line")).group_by("run").agg(**bounds(pl.col("at")))
    return spans.update(found, on="run", include_nulls=True)
