"""Finds the HTTP dumps that no known wording introduces, by their request line or status line.

    2025-03-04T10:00:02.000Z [INFO] provider.terraform-provider-acme: >>>>> REQUEST:
    GET /v1/things/a HTTP/1.1

The second line becomes a record of its own, written by the process of the first.
"""

import polars as pl

from pipeline.scan.columns import only
from pipeline.scan.traffic.formats.transports import HTTP_DUMPS
from pipeline.scan.traffic.model import Kind

_KINDS_WITH_A_DUMP = [kind.value for kind in (Kind.REQUEST, Kind.RESPONSE, Kind.EXCHANGE, Kind.ERROR_CODE)]
_MAX_LINES_TO_DUMP = 10  # Further below a log line than this, a dump is taken for console text.


def with_other_dumps(lines: pl.DataFrame) -> pl.DataFrame:
    """Gives the first line of each such dump a `kind`, so that it opens a record.

    Rows where `introduces` is not null are there only to say who wrote the dump below them, and are dropped.
    """
    index, kind, process, introduces = pl.col("index"), pl.col("kind"), pl.col("process"), pl.col("introduces")
    if "http_version" not in lines.columns:
        return lines.filter(introduces.is_null())
    is_bare = process.is_null()
    is_head = introduces.is_not_null() | (kind != Kind.MENTION.value)
    # Find the record that each line may belong to. For a line with no time and level ("bare"), that is the last log
    # line above. For a line that core relayed from a plugin, it is that plugin's last record.
    above = (
        pl.when(is_bare)
        .then(only(is_head, index).forward_fill().over("run"))
        .otherwise(only(kind.is_not_null(), index).forward_fill().over("run", "process"))
    )
    starts = lines.with_row_index().with_columns(above=above).filter(pl.col("http_version").is_not_null())
    heads = lines.select("kind", "format", "process", "at", "is_precise", "seq", "introduces")[starts["above"]]
    starts = starts.hstack(heads.select(pl.all().name.prefix("head_")))

    # A dump opens a record of its own, unless it is part of a record that a known wording opened.
    is_first = pl.col("above").is_first_distinct()
    follows_wording = pl.col("head_kind").is_in(_KINDS_WITH_A_DUMP).fill_null(False)
    is_introduced = pl.col("head_introduces").fill_null(True) & (
        pl.col("seq") - pl.col("head_seq") <= _MAX_LINES_TO_DUMP
    )
    is_in_record = (pl.col("head_format") != HTTP_DUMPS.name) & (is_first | pl.col("at").eq_missing(pl.col("head_at")))
    # A reporter may paste a response right below its request, without the log line that introduced it.
    answers_head = is_bare & ~is_first & (pl.col("head_kind") == Kind.REQUEST.value) & pl.col("status").is_not_null()
    starts = starts.with_columns(answers_head=answers_head.fill_null(False))
    is_new = pl.when(is_bare).then((is_first & is_introduced & ~follows_wording) | pl.col("answers_head"))
    found = starts.filter(is_new.otherwise(~(follows_wording & is_in_record))).select(
        index,
        pl.coalesce(process, "head_process"),
        only(~pl.col("answers_head"), pl.coalesce("is_precise", "head_is_precise")),  # Null: it has no time.
        kind=pl.when(pl.col("status").is_null())
        .then(pl.lit(Kind.REQUEST.value))
        .otherwise(pl.lit(Kind.RESPONSE.value)),
        format=pl.when("answers_head").then("head_format").otherwise(pl.lit(HTTP_DUMPS.name)),
    )
    if "url" in lines.columns:  # Some formats pair a response with its request by the URL.
        asked = starts.select(index, url=only(pl.col("answers_head"), pl.col("url").shift()).fill_null(pl.col("url")))
        found = found.join(asked, on="index", maintain_order="left")
    if found.height:
        lines = lines.with_columns(lines[new.name].clone().scatter(found["index"], new) for new in found.drop("index"))
    return lines.filter(introduces.is_null())
