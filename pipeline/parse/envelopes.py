"""Splits each line into time, level, process and message, choosing the format line by line."""

import polars as pl

from pipeline.parse import json_records
from pipeline.parse.columns import DATE, TIME, only

CORE = "core"
UI = "ui"

_LEVEL = r"\[(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|ERR) ?\]"
_GO_STAMP = rf"[0-9]{{4}}/[0-9]{{2}}/[0-9]{{2}} {TIME}(?:\.[0-9]{{6}})?"
_HCLOG_STAMP = rf"{DATE}T{TIME}(?:\.[0-9]{{3,6}})?(?:Z|[+-][0-9]{{2}}:?[0-9]{{2}})?"
_ENVELOPE = rf"^[ \t]*(?:{_GO_STAMP} (?:{_LEVEL} *)?|{_HCLOG_STAMP} {_LEVEL} *)"

# How core introduces a line of a plugin's stderr. A built-in plugin runs under core's own file name.
_RELAY = (
    r"^(?:(?:plugin: )?terraform-provi[^ :]+|plugin: terraform[^ :]*|plugin\.[^ :(]+"
    r"|(?:unmanaged\.)?provi(?:der|sioner)\.(?:terraform|tofu|stdio)[^ :]*|sdk\.[a-z_.]+|(?:terraform|tofu)\.ui)"
    r"(?:: |:?$)"
)

# Text that merely quotes other lines: provisioner output, hclog block values, a built-in plugin's own log.
QUOTING = r"^[^ ]+(?:\[.*\])? \([a-z-]+\): |^ *\| |^[a-z0-9-]+ \(internal\) "
_JOINED = rf"([^ \t\n][ \t]*)((?:{_GO_STAMP}|{_HCLOG_STAMP}) {_LEVEL})"
_GOROUTINE = r"goroutine [0-9]+ \[[a-z][^\]]*\]:"
_FLATTENED = rf"[^ \t].*{_GOROUTINE}|{_GOROUTINE}.*\.go:"
_CUT = r"^(?:[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[ T][0-9:.]{0,7}|" + _HCLOG_STAMP + r" \[[A-Z]*)$"


def split(lines: pl.DataFrame) -> pl.DataFrame:
    """Peeled lines as records: one for each line, and more where a line holds several.

    `at` is in microseconds, as written. `process` is null for a line with no envelope.
    """
    body, head = pl.col("body"), pl.col("head")
    records = _unfold(lines.with_columns(head=body.str.extract(_ENVELOPE, 0)))
    records = records.with_columns(message=body.str.strip_prefix(head.fill_null("")))
    records = records.with_columns(relay=only(head.is_not_null(), pl.col("message")).str.extract(_RELAY, 0))
    records = records.hstack(_once_per_streak(records["head"], _read_head(head)))
    records = records.hstack(_once_per_streak(records["relay"], [_process(pl.col("relay"))]))
    message = pl.col("message").str.strip_prefix(pl.col("relay").fill_null(""))
    if records["relay"].null_count() < records.height:
        # 0.10.1 alone quotes the relayed line.
        entry = only(message.str.starts_with("log from plugin: entry="), message)
        message = pl.coalesce(entry.str.extract(r'(?s)entry="?(.*?)"?$'), message)
    return records.with_columns(
        message=message.str.strip_chars_end(),
        process=only(head.is_not_null(), pl.col("process").fill_null(CORE)),
    ).drop("body", "head", "relay")


def _unfold(lines: pl.DataFrame) -> pl.DataFrame:
    """Gives a row of its own to each line of a JSON message, of a flattened trace, and of two lines torn into one."""
    body = pl.col("body")
    bare = only(pl.col("head").is_null(), body)
    is_odd = bare.str.contains(f'^[ \\t]*\\{{ ?"@|{_CUT}') | bare.str.contains(r"goroutine |[0-9Z] \[[TDIWE]|\n")
    lines = lines.with_row_index("row").with_columns(is_first=True, flaw=pl.lit(None, pl.String))
    odd = lines.filter(is_odd)
    if odd.is_empty():
        return lines.drop("row")

    is_json = body.str.contains(json_records.OPENING)
    odd = odd.with_columns(json=json_records.as_text(odd.select(only(is_json, body)).to_series()))
    free = only(~is_json & ~body.str.contains(QUOTING), body)
    joined = only(free.str.contains(_JOINED), body).str.replace(_JOINED, "${1}\n${2}")
    flattened = (
        only(free.str.contains(_FLATTENED), body)
        .str.replace_all(r"\\n(?:\\t)?", "\n")
        .str.replace_all(rf"[ \t]*({_GOROUTINE})[ \t]*", "\n${1}\n")
        .str.replace_all(r"(\.(?:go|s):[0-9]+(?: \+0x[0-9a-f]+)?)[ \t]+([^+\n])", "${1}\n${2}")
    )
    is_torn = joined.is_not_null() | body.str.contains(_CUT) | (is_json & pl.col("json").is_null())
    odd = (
        odd.with_columns(
            body=pl.coalesce("json", joined, flattened, body).str.split("\n"),
            flaw=only(is_torn, pl.lit("torn_line")),
        )
        .explode("body")
        .with_columns(head=body.str.extract(_ENVELOPE, 0), is_first=pl.col("row").is_first_distinct())
        .with_columns(flaw=only(pl.col("is_first"), pl.col("flaw")))
        .drop("json")
    )
    return lines.filter(~is_odd.fill_null(False)).merge_sorted(odd, "row").drop("row")


def _once_per_streak(values: pl.Series, readings: list[pl.Expr]) -> pl.DataFrame:
    """Neighbouring lines mostly share an envelope, so it is read once for them all."""
    starts = values.ne_missing(values.shift()).scatter(0, True)
    return values.filter(starts).to_frame().select(readings)[starts.cum_sum() - 1]


def _read_head(head: pl.Expr) -> list[pl.Expr]:
    head = head.str.strip_chars_start()
    seconds = head.str.head(19).str.replace_many(["/", "T"], ["-", " "])
    fraction = head.str.extract(r"\.[0-9]+", 0).str.slice(1)
    zone = head.str.slice(19).str.extract(r"Z|[+-][0-9:]+", 0)
    minutes = zone.str.slice(1, 2).cast(pl.Int32, strict=False) * 60 + zone.str.tail(2).cast(pl.Int32, strict=False)
    level = head.str.extract(r"\[[A-Z]+", 0).str.slice(1)
    return [
        (
            seconds.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False).cast(pl.Int64)
            + fraction.str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
        ).alias("at"),
        fraction.is_not_null().alias("is_precise"),
        pl.when(zone == "Z").then(0).when(zone.str.starts_with("-")).then(-minutes).otherwise(minutes).alias("offset"),
        level.replace({"ERR": "ERROR", "WARNING": "WARN"}).alias("level"),
    ]


def _process(relay: pl.Expr) -> pl.Expr:
    name = relay.str.strip_chars(": ").str.replace(r"^(?:plugin: |plugin\.|(?:unmanaged\.)?provi(?:der|sioner)\.)", "")
    # `stdio` is core's own logger for a plugin's pipes.
    return name.replace({"stdio": CORE, "terraform.ui": UI, "tofu.ui": UI}).alias("process")
