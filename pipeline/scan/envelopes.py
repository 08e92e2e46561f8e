"""What a logger writes before a message: the time and level (the head), and the name of a plugin that core relays.

    2019/03/04 05:06:07 [DEBUG] plugin.terraform-provider-acme: 2019/03/04 05:06:07 [INFO] Creating widget
    |---------- head ----------|------------ relay ------------|- the plugin's envelope -|

An envelope is a time with or without a level. The head is a line's first envelope. Every pattern for these is here.
"""

import polars as pl

from pipeline.scan.columns import DATE, TIME, once_per_streak, only

CORE = "core"
UI = "ui"
LEVELS = ("TRACE", "DEBUG", "INFO", "WARN", "ERROR")

LEVEL = r"\[(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|ERR) ?\]"
# Go's own logger writes `2019/03/04 05:06:07`, and hclog `2019-03-04T05:06:07.123+0100`.
GO_STAMP = rf"[0-9]{{4}}/[0-9]{{2}}/[0-9]{{2}} {TIME}(?:\.[0-9]{{6}})?"
HCLOG_STAMP = rf"{DATE}T{TIME}(?:\.[0-9]{{3,6}})?(?:Z|[+-][0-9]{{2}}:?[0-9]{{2}})?"
ENVELOPE = rf"(?:{GO_STAMP} (?:{LEVEL} *)?|{HCLOG_STAMP} {LEVEL} *)"
HEAD = rf"^[ \t]*{ENVELOPE}"
NO_STAMP = "0000-00-00T00:00:00 "  # For a log line that has lost its time. It fits a head, and reads as no time.

# `terraform-provider-acme: `, `plugin: terraform-provider-acme: `, `plugin.terraform-provider-acme_v1.2.0_x4: `,
# `provider.terraform-provider-acme: `, `sdk.proto: `, or `terraform.ui: ` for the -json stream.
RELAY = (
    r"^(?:(?:plugin: )?terraform-provi[^ :]+|plugin: [A-Za-z][A-Za-z0-9_.-]*|plugin\.[^ :(]+"
    r"|(?:unmanaged\.)?provi(?:der|sioner)\.(?:terraform|tofu|stdio)[^ :]*|sdk\.[a-z_.]+|(?:terraform|tofu)\.ui)"
    r"(?:: |:?$)"
)
# Up to 0.14 a built-in plugin runs under Terraform's own file name, and starts its lines `aws-provider (internal) `.
BUILT_IN_TAG = r"[a-z0-9-]+ \(internal\) "
PLUGIN_ENVELOPE = rf"(?:{BUILT_IN_TAG})?(?:{ENVELOPE}|{LEVEL} *)"


def heads_of(lines: pl.Series) -> pl.Series:
    return lines.str.extract(HEAD, 0).alias("head")


def read_heads(heads: pl.Series) -> pl.DataFrame:
    """`at` (microseconds, as written), `offset` (the zone, in minutes), `is_precise` and `level`.

    Many lines share a second, and a file has few zones and levels, so each of those is read once.
    """
    head = pl.col("head")
    heads = heads.str.strip_chars_start()
    seconds = head.str.replace_many(["/", "T"], ["-", " "]).str.to_datetime("%F %T", time_unit="us", strict=False)
    rest = heads.str.slice(19)
    tails = rest.str.strip_chars_start(".0123456789")
    fraction = rest.str.head(rest.str.len_bytes() - tails.str.len_bytes()).cast(pl.Float64, strict=False)

    zone = head.str.extract(r"^(?:Z|[+-][0-9:]+)", 0)
    minutes = zone.str.slice(1, 2).cast(pl.Int32, strict=False) * 60 + zone.str.tail(2).cast(pl.Int32, strict=False)
    offset = pl.when(zone == "Z").then(0).when(zone.str.starts_with("-")).then(-minutes).otherwise(minutes)
    level = head.str.extract(r"\[[A-Z]+", 0).str.slice(1).replace({"ERR": "ERROR", "WARNING": "WARN"})
    known = tails.unique().to_frame().with_columns(offset=offset, level=level.cast(pl.Enum(LEVELS)))
    at = once_per_streak(heads.str.head(19), seconds.cast(pl.Int64)).to_series()
    return (
        tails.to_frame()
        .join(known, on="head", how="left", maintain_order="left")
        .drop("head")
        .with_columns(
            at=at + (fraction * 1e6).round().cast(pl.Int64).fill_null(0),
            is_precise=only(pl.lit(at).is_not_null(), pl.lit(fraction.is_not_null())),
        )
    )


def read_writers(texts: pl.Series, has_head: pl.Series) -> pl.DataFrame:
    """Splits what follows each head into `relay` and `message`, and adds the `process` that wrote it.

    That is `core`, a plugin's name, or null for a line with no head.
    """
    process = pl.select(process=only(pl.lit(has_head), pl.lit(CORE))).to_series()
    relays = pl.select(relay=only(pl.lit(has_head), pl.lit(texts))).to_series().str.extract(RELAY, 0)
    if len(rows := relays.is_not_null().arg_true()):
        found = relays.gather(rows)
        relayed = texts.gather(rows).str.slice(found.str.len_chars())
        # 0.10.1 alone quotes the relayed line.
        if relayed.str.starts_with("log from plugin: entry=").any():
            relayed = relayed.str.replace('^log from plugin: entry="?(.*?)"?$', "${1}").str.strip_chars_end()
        texts = texts.clone().scatter(rows, relayed)
        process = process.scatter(rows, once_per_streak(found, _process(pl.col("relay"))).to_series())
    return pl.DataFrame([texts, process, relays])


def _process(relay: pl.Expr) -> pl.Expr:
    name = relay.str.strip_chars(": ").str.replace(r"^(?:plugin: |plugin\.|(?:unmanaged\.)?provi(?:der|sioner)\.)", "")
    # `stdio` is core's own logger for a plugin's pipes.
    return name.replace({"stdio": CORE, "terraform.ui": UI, "tofu.ui": UI}).alias("process")
