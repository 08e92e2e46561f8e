"""Picks out the messages of a chunk that say something about HTTP traffic, and reads each on its own.

A message either opens a record, by one of a format's wordings, or is a line of the dump below one. Bodies are only
searched, for an error code and a name.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache

import polars as pl

from pipeline.scan.columns import only
from pipeline.scan.envelopes import PLUGIN_ENVELOPE
from pipeline.scan.long_patterns import contains
from pipeline.scan.messages.rpc import RPC_FIELDS
from pipeline.scan.patterns import portable
from pipeline.scan.traffic.formats import FORMATS
from pipeline.scan.traffic.formats.common import ERRORS_IN_BODIES, METHOD, NAMES_IN_BODIES
from pipeline.scan.traffic.model import Kind

_PREAMBLE = rf"^(?:[a-z][\w.-]*: )?(?:{PLUGIN_ENVELOPE})?"  # `api: 2020/01/02 03:04:05 [DEBUG] `, or any part of it.
# The plugin's own time, which Terraform appends to a relayed line: `: timestamp=2024-01-02T03:04:05.678Z`.
_PLUGIN_TIME = r":? timestamp=\"?\d{4}-[\d:.TZ+-]+\"?$"

_IN_BODIES = (*ERRORS_IN_BODIES, *NAMES_IN_BODIES)
_MARGIN = r"^\s*(?:[<>] )?"  # Some clients start a request's lines with `> `, and a response's with `< `.
_IN_DUMPS = (
    rf"{_MARGIN}{METHOD} (?P<url>/\S*|https?://\S+) (?P<http_version>HTTP/[\d.]+)(?:$|\\r|: )",
    rf"{_MARGIN}(?P<http_version>HTTP/[\d.]+) (?P<status>\d\d\d)",
    rf"^\s*{METHOD} (?P<url>https?://\S+)$",
    r"^\s*(?:RESPONSE Status:|status code:) (?P<status>\d\d\d)",
    rf"{_MARGIN}Host: (?P<host>[^\s\\]+)",
    rf"{_MARGIN}Retry-After: (?P<retry_after>\d+)",
    r"^\s*(?:Azure-Asyncoperation|Operation-Location|Location): (?P<location>\S+)",
    r"^\s*X-(?:Amzn-Errortype|Ms-Error-Code): (?P<error_code>\S+)",
    r"^Request ID: (?P<exchange_id>\S+)",
    r'^(?P<payload>Action=.*|\{"[A-Z].*)',
)

_WORDINGS = [(form, wording) for form in FORMATS.values() for wording in form.wordings]
_VALUE = r'(?:"[^"]*"|[^ ]*)'
# Up to 1.5 a value's own quotation marks are not escaped, so only a field that follows shows where a body ends.
_NEXT_FIELD = r" (?:(?:http|aws|rpc|net|url|server)\.|tf_|@|new_logger_|[A-Z])[\w.-]*="
# A field whose value holds what looks like fields, as when a diagnostic quotes a log: ` error="... http.url=x"`.
_QUOTED_FIELDS = rf' [\w.@-]+="(?:[^"\\]|\\.)*{_NEXT_FIELD}(?:[^"\\]|\\.)*"'
_REST_OF_BODY = rf'^(?:[^"\\]|\\.)*" [\w.@-]+=|^(?:.*?[^\\])??"(?: [\w.-]+=[^ "]*)*?{_NEXT_FIELD}'


def _any_of(*patterns: str) -> str:
    return _for_polars(re.sub(r"\(\?P<\w+>", "(?:", "|".join(patterns)))


@cache
def _for_polars(pattern: str) -> str:
    return portable(pattern).polars


# Wordings that may stand anywhere are looked for apart, so that the others need only a message's start.
_ANCHORED = "|".join(wording.pattern for _, wording in _WORDINGS if not wording.pattern.startswith(".*"))
_ANYWHERE = "|".join(wording.pattern[2:] for _, wording in _WORDINGS if wording.pattern.startswith(".*"))
_OPENERS = _any_of(f"{_PREAMBLE}(?:{_ANCHORED})"), _any_of(_ANYWHERE)
_DUMP_LINE = _any_of(*_IN_DUMPS)
_BODY_LINE = _any_of(*_IN_BODIES)
# `Sending GET https://acme.example/v1`. If no format reads such lines, the run gets a row in `problems`.
_LIKE_A_REQUEST = _any_of(rf"""\b{METHOD}\b[\w ="',:]*(?:https?://|[ ="]/\w)""", r"http\.Request\{")
_DIAGNOSTIC = "^Response contains [a-z]+ diagnostic"  # It may quote a dump, which is no further call.


def read_traffic(records: pl.DataFrame, messages: pl.DataFrame) -> pl.DataFrame:
    """The messages that matter: their `message_row` and `process`, and as text whichever fields they give."""
    message = pl.col("message")
    is_wait = messages["message"].str.contains(" before next try", literal=True)  # All that is read at TRACE.
    is_wanted = records["level"].ne_missing("TRACE") | is_wait.gather(records["message_row"])
    rows = records["message_row"].filter(is_wanted).unique().sort()
    said = messages.select("message", "is_core", "is_console")[rows].with_columns(message_row=rows)
    said = said.with_columns(
        is_dump_line=contains(said["message"], _DUMP_LINE) & ~said["is_core"],
        is_opener=pl.any_horizontal(contains(said["message"], opener) for opener in _OPENERS),
        has_id=message.str.contains("tf_req_id=", literal=True),
        is_quoting=pl.col("is_console") | message.str.contains(_DIAGNOSTIC),
    ).with_columns(is_opener=pl.col("is_opener") & ~pl.col("is_dump_line") & ~pl.col("is_quoting"))
    is_record = pl.col("is_opener") | (pl.col("has_id") & ~pl.col("is_console"))
    others = said.filter(~is_record & ~pl.col("is_core"))
    others = others.with_columns(is_tail=pl.col("is_console") & message.str.contains(_for_polars(_PLUGIN_TIME)))
    others = others.filter(pl.col("is_dump_line") | pl.col("is_tail") | message.str.contains(_BODY_LINE))
    readings = [*_records(said.filter(is_record)), *_dump_lines(others), _introducers(records, messages, said)]
    unknown = said.filter(~pl.any_horizontal("is_opener", "is_dump_line", "is_core", "is_quoting"))
    if (unknown := unknown.filter(message.str.contains(_LIKE_A_REQUEST))).height:
        readings.append(unknown.select("message_row", is_unknown=True))
    found = pl.concat([rows.clear().to_frame(), *readings], how="diagonal", rechunk=True)
    return found.with_columns(messages["process"].gather(found["message_row"]))


def _introducers(records: pl.DataFrame, messages: pl.DataFrame, said: pl.DataFrame) -> pl.DataFrame:
    """The last line with an envelope above each dump that has none, as only that line says who wrote the dump.

    The chunk's last such line is among them, for a dump that the next chunk starts with.
    """
    rows = records["message_row"]
    starts = said.filter("is_dump_line", "is_console").filter(pl.col("message").str.contains("HTTP/", literal=True))
    heads = rows.set(messages["is_console"].gather(rows), None).forward_fill()
    above = pl.concat([heads.filter(rows.is_in(starts["message_row"].implode())), heads.tail(1)]).drop_nulls().unique()
    above = above.filter(~above.is_in(said.filter("is_opener")["message_row"].implode()))
    return pl.DataFrame([above, ~messages["message"].gather(above).str.contains(_DIAGNOSTIC).alias("introduces")])


def _records(said: pl.DataFrame) -> Iterator[pl.DataFrame]:
    if said.is_empty():
        return
    message = pl.col("message")
    said = _without_plugin_time(said).with_columns(preamble=message.str.extract(_for_polars(_PREAMBLE), 0))
    said = said.with_columns(message.str.strip_prefix(pl.col("preamble")))
    said = said.with_columns(fields=_around_body(said["message"]))
    speaker = pl.col("preamble").str.extract("^[a-z][A-Za-z0-9_-]*", 0)
    said = said.select("message_row", "message", "plugin_time", "is_opener", "fields", speaker=speaker)
    said = said.with_columns(**_fields(RPC_FIELDS))
    yield said.filter(~pl.col("is_opener")).select("message_row", *RPC_FIELDS, kind=pl.lit(Kind.MENTION.value))
    unread = said.filter("is_opener").drop("is_opener")
    for form, wording in _WORDINGS:
        pattern = _for_polars(f"^(?:{wording.pattern})")
        if unread.height and (fits := unread["message"].str.contains(pattern)).any():
            found, unread = unread.filter(fits), unread.filter(~fits)
            found = found.with_columns(
                kind=pl.lit(wording.kind.value), format=pl.lit(form.name), **_fields(wording.fields)
            )
            yield _with_groups(found, "message", f"^(?:{wording.pattern})", *wording.searches).drop("message", "fields")


def _dump_lines(said: pl.DataFrame) -> Iterator[pl.DataFrame]:
    if said.is_empty():
        return
    said = _without_plugin_time(said).with_columns(
        dump_line=only(pl.col("is_dump_line") | pl.col("is_tail"), pl.col("message"))
    )
    said = said.select("message_row", "message", "dump_line", "plugin_time", "is_tail")
    said = _with_groups(_with_groups(said, "dump_line", *_IN_DUMPS), "message", *_IN_BODIES)
    # The last line of a record whose body has raw line breaks, where its fields resume.
    has_fields = pl.col("is_tail") & pl.col("message").str.contains(_for_polars(f'(?:^ *|[":]){_NEXT_FIELD}'))
    yield said.filter(~has_fields).drop("message", "dump_line", "is_tail")
    if (tails := said.filter(has_fields)).height:
        keys: dict[str, dict[str, None]] = {}
        for name, key in (*RPC_FIELDS.items(), *(pair for _, wording in _WORDINGS for pair in wording.fields.items())):
            keys.setdefault(name, {})[key] = None
        fields = _after_body(tails["message"].str.replace("^ +", '" '))
        # Where the dump is the message and not a field, all fields follow a colon.
        fields = fields.fill_null(tails["message"].str.extract(_for_polars(f":({_NEXT_FIELD}.*)")))
        read = fields.to_frame("fields").select(**_fields({name: "|".join(own) for name, own in keys.items()}))
        yield _filled(read, tails).drop("message", "dump_line")


def _without_plugin_time(said: pl.DataFrame) -> pl.DataFrame:
    ending = said["message"].str.extract(_for_polars(_PLUGIN_TIME), 0)
    return said.with_columns(
        said["message"].str.strip_suffix(ending.fill_null("")),
        plugin_time=ending.str.strip_chars(': "').str.strip_chars_start('timestamp="'),
    )


def _around_body(messages: pl.Series) -> pl.Series:
    """Each message without its body, and without quoted values in which some text looks like a field."""
    before, rest = messages.str.splitn('body="', 2).struct.unnest()
    fields = pl.select(pl.concat_str(before, _after_body(rest), ignore_nulls=True)).to_series()
    return fields.str.replace_all(_for_polars(_QUOTED_FIELDS), "")


def _after_body(texts: pl.Series) -> pl.Series:
    """The fields that follow, in texts that start inside a body. Null if it does not end."""
    body = texts.str.extract(_for_polars(_REST_OF_BODY), 0)
    return body.str.extract(" [^ ]+$", 0) + texts.str.strip_prefix(body)


def _fields(keys: Mapping[str, str]) -> dict[str, pl.Expr]:
    pairs = {name: pl.col("fields").str.extract(f" (?:{key})={_VALUE}", 0) for name, key in keys.items()}
    return {
        name: pair.str.splitn("=", 2).struct[1].str.strip_chars('"').replace("", None) for name, pair in pairs.items()
    }


def _with_groups(rows: pl.DataFrame, column: str, *patterns: str) -> pl.DataFrame:
    """Adds the named groups of each pattern. Of several values for one name, the first counts."""
    texts = rows[column]
    for pattern in patterns if texts.null_count() < len(texts) else ():
        if "(?P<" in pattern and (fits := texts.str.contains(spelled := _for_polars(pattern))).any():
            # Finding groups is slower than matching, so only the texts that match are given to it.
            fitting = only(pl.lit(fits), pl.lit(texts))
            rows = _filled(rows, pl.select(fitting.str.extract_groups(spelled).struct.unnest()))
    return rows


def _filled(rows: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    known = set(rows.columns)
    return rows.with_columns(pl.col(new.name).fill_null(new) if new.name in known else new for new in more)
