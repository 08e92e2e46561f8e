"""Gathers the lines of each HTTP request or response into one `Traffic` event.

  provider.terraform-provider-google: [DEBUG] Google API Request Details:      opens a record, and has its `kind`
  provider.terraform-provider-google: GET /v1/projects/lab/topics HTTP/1.1     adds its method and URL
  provider.terraform-provider-google: Host: pubsub.googleapis.com              adds its host

scan/traffic/ has read each line by itself. They are put together only once the run is whole, since a dump may be cut by
the end of a chunk.
"""

from collections.abc import Sequence

import polars as pl

from pipeline.runs.clocks import on_one_clock
from pipeline.scan.columns import only
from pipeline.scan.events import PLACE, Event
from pipeline.scan.messages.rpc import RequestMentioned
from pipeline.scan.traffic.dumps import with_other_dumps
from pipeline.scan.traffic.formats import FORMATS
from pipeline.scan.traffic.model import Kind, Traffic, UnknownRequest

_NO_LINES = pl.DataFrame(schema={"kind": str, "format": str, "status": str, "is_unknown": bool})
_ORIGIN = "^https?://[^/]*"
_LONGEST_RELAY = 600_000_000  # Microseconds. A plugin's own time that is further from Terraform's is ignored.


def gather(chunks: Sequence[pl.DataFrame], spans: pl.DataFrame) -> dict[type[Event], pl.DataFrame]:
    """The events of these lines, by class. A chunk has only the columns that some line of it fills."""
    if not any({"kind", "http_version", "is_unknown"}.intersection(lines.columns) and lines.height for lines in chunks):
        return {}
    lines = on_one_clock(pl.concat([*chunks, _NO_LINES], how="diagonal", rechunk=True).drop("message_row"), spans)
    unknown = lines.filter("is_unknown").unique(["run", "process"], keep="first", maintain_order=True)
    records = _records(with_other_dumps(lines.filter(pl.col("is_unknown").is_null())))
    wanted = {*Traffic.schema, *RequestMentioned.schema, "url", "speaker", "plugin_time"}
    records = records.with_columns(pl.lit(None, pl.String).alias(name) for name in wanted - set(records.columns))
    mentions = records.drop_nulls(["request_id", "rpc"]).unique(
        ["run", "request_id"], keep="first", maintain_order=True
    )
    lacks_its_code = (pl.col("kind") == Kind.ERROR_CODE.value) & pl.col("error_code").is_null()
    traffic = _tidied(records.filter(~pl.col("kind").is_in([Kind.END.value, Kind.MENTION.value]) & ~lacks_its_code))
    found: dict[type[Event], pl.DataFrame] = {Traffic: traffic, RequestMentioned: mentions, UnknownRequest: unknown}
    return {kind: rows.select("run", *PLACE, *kind.schema) for kind, rows in found.items() if rows.height}


def _records(lines: pl.DataFrame) -> pl.DataFrame:
    """A row for each opening line, with its null fields filled from the lines that continue it.

    A plugin's dump may be logged line by line, each with the plugin's name, and with other processes' lines between. Or
    it is one log record, whose further lines are bare: they have no time and no name.
    """
    index, process, is_opener = pl.col("index"), pl.col("process"), pl.col("kind").is_not_null()
    lines = lines.with_row_index().with_columns(owner=process.forward_fill().over("run"))
    lines = lines.with_columns(record=only(is_opener, index).forward_fill().over("run", "owner"))
    # A bare line has the time of the last log line above it. If that is not the opening line's time, it continues some
    # other record.
    opened_at = pl.col("at").gather(pl.col("record"))
    below = lines.filter(~is_opener & (process.is_not_null() | pl.col("at").eq_missing(opened_at)))
    if "is_tail" in below.columns:
        # A record's last line has its real fields, such as the status. They win over look-alikes in the body.
        below = below.sort("is_tail", nulls_last=True, maintain_order=True)
    names = [name for name in lines.columns if name not in (*PLACE, "run", "index", "owner", "record")]
    names = [name for name in names if below[name].null_count() < below.height]
    added = below.group_by("record").agg(pl.col(names).first(ignore_nulls=True))
    records = lines.filter(is_opener).join(added, on="record", how="left", suffix="_below", maintain_order="left")
    return records.with_columns(pl.coalesce(name, f"{name}_below") for name in names)


def _tidied(records: pl.DataFrame) -> pl.DataFrame:
    """Turns the captured text into `Traffic`'s fields, and adds the `key` that a response shares with its request."""
    url, operation, at = pl.col("url"), pl.col("operation").str.splitn("/", 2), pl.col("at")
    is_qualified = operation.struct[1].is_not_null()  # `Route 53/GetChange`
    own_time = pl.col("plugin_time").str.to_datetime("%FT%T%.f%#z", time_unit="us", strict=False).cast(pl.Int64)
    is_own_time = (at - own_time).abs() < _LONGEST_RELAY
    origin = url.str.extract(_ORIGIN, 0)
    records = records.with_columns(
        pl.col("status", "took_ms", "retry_after").cast(pl.Int32, strict=False),
        pl.col("names_rate_limit").is_not_null(),
        pl.col("attempt").str.extract("[0-9]+", 0).cast(pl.Int32, strict=False),
        # `ValidationException:http://internal.amazon.com/` and `com.amazon.coral#ValidationException`.
        pl.col("error_code").str.replace(":.*", "").str.replace(".*#", ""),
        pl.col("location").str.replace(_ORIGIN, ""),
        pl.col("name", "object_id").str.replace("^.*[/:]", ""),
        pl.col("payload").str.head(300),
        at=pl.when(is_own_time).then(own_time).otherwise(at),
        is_precise=pl.col("is_precise") | is_own_time.fill_null(False),
        client=pl.coalesce("speaker", pl.col("client").str.to_lowercase()),
        service=pl.when(is_qualified).then(operation.struct[0]).otherwise("service"),
        operation=pl.when(is_qualified).then(operation.struct[1]).otherwise("operation"),
        host=pl.coalesce(origin.str.replace("^.*[/@]", ""), "host").str.replace(":[0-9]+$", ""),
        target=url.str.strip_prefix(origin.fill_null("")),
    )
    keys = (
        only(
            pl.col("format") == name, pl.concat_str(pl.lit(name), *FORMATS[name].key, separator=" ", ignore_nulls=True)
        )
        for name in records["format"].unique()
    )
    return records.with_columns(key=pl.coalesce(*keys, None))
