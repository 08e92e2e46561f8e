"""Gives each JSON record a head, a relay and a message, as hclog's text has, so that one set of shapes reads both.

    {"@level":"debug","@message":"Sent","@module":"provider.acme","@timestamp":"2024-01-02T03:04:05Z","id":7}
    2024-01-02T03:04:05Z [DEBUG] provider.acme: Sent: id=7

A log record's fields follow its message as `key=value`. A record of the -json stream keeps its data, in `json`.
"""

import polars as pl

from pipeline.scan.columns import JSON_STRING, from_json_string, only
from pipeline.scan.wrappers import COLOUR

FIRST_KEY = '"@(?:caller|level|message|module|timestamp)"'
OPENING = rf"^[ \t]*\{{ ?{FIRST_KEY}"
PRETTY_TEXT = r'^[ \t]+"(?:@message|summary|detail)": '  # A line of a pretty-printed record, which is read once joined.


def _string(record: pl.Expr, key: str) -> pl.Expr:
    member = record.str.extract(f'"{key}": ?{JSON_STRING}', 0)
    return from_json_string(member.str.slice(len(key) + 3).str.strip_chars_start())


def read(records: pl.Series) -> pl.DataFrame:
    """For each record: its `text`, which may have several lines, and is null for a log record that is cut short."""
    record, module, fields = pl.col("record"), pl.col("module"), pl.col("fields")
    is_ui, is_whole = module.str.ends_with(".ui").fill_null(False), record.str.strip_chars_end().str.ends_with("}")
    frame = records.to_frame("record").with_columns(
        message=_string(record, "@message").str.replace_all(COLOUR, "${1}"),
        module=_string(record, "@module"),
        level=_string(record, "@level").str.to_uppercase(),
        at=_string(record, "@timestamp"),
    )
    frame = frame.with_columns(
        fields=only(~is_ui, record)
        .str.replace_all(rf'"@[a-z]+": ?{JSON_STRING},? ?', "")
        .str.strip_chars(" \t{}")
        .str.replace_all(r'(?:^|, ?)"([A-Za-z_][0-9A-Za-z_.-]*)": ?', " ${1}=")
        .str.replace_all(r"\\", "\\", literal=True),
        # A function that panics has its traceback in a diagnostic's detail, and tracebacks are read from text.
        traceback="\n" + _string(only(is_ui & record.str.contains(r"\\ngoroutine [0-9]"), record), "detail"),
    )
    tail = pl.coalesce("traceback", only(fields != "", ":" + fields), pl.lit(""))
    text = pl.format("{} [{}] {}{}{}", "at", "level", (module + ": ").fill_null(""), "message", tail)
    return frame.select(
        text=only(is_whole | is_ui, text),
        json=only(is_ui, record),
        opening=record.str.extract('"@message": ?"', 0),
        is_torn=text.is_null() | ~is_whole,
    )
