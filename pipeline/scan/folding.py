"""Folds a record that spans several lines into its first. The lines below get no message, and `is_folded`.

From 1.6 hclog sets off a value with line breaks as a block, and the record's other fields resume below it:

    2024-03-04T05:06:07.123Z [DEBUG] provider.terraform-provider-acme: HTTP Response Received: tf_rpc=ReadResource
      http.response.body=
      | first line
      | second line
       tf_req_id=1

The message then reads as a JSON log's does: `... http.response.body="first line\\nsecond line" tf_req_id=1`.
A JSON record spans several lines once a reporter has put it through `jq`.
"""

import polars as pl

from pipeline.scan.columns import matching, only
from pipeline.scan.json_records import FIRST_KEY
from pipeline.scan.reading import LineReader, Reading

_KEY = r"^[ \t]*[0-9A-Za-z_.@/-]+="  # `  http.response.body=`
BAR = r"^[ \t]*\| ?"
_SAME_WRITER = pl.all_horizontal(pl.col("source", "unit").eq_missing(pl.col("source", "unit").shift()))


def fold(reading: Reading, reader: LineReader) -> Reading:
    reading = reading._replace(records=reading.records.with_columns(is_folded=False))
    return _block_values(_pretty_json(reading, reader))


def _lines(reading: Reading, **kinds: pl.Series) -> pl.DataFrame:
    """Each record's `text`, and whether its message is of each of these kinds."""
    kinds["text"] = reading.messages["message"]
    places = reading.records.select("source", "unit", "head", "is_first", "message_row").with_row_index()
    return places.hstack(pl.DataFrame(kinds)[places["message_row"]])


def _block_values(reading: Reading) -> Reading:
    """A block has an opener (`key=`), then bars (`| text`), and then perhaps the rest of the record's fields."""
    texts, is_bare = reading.messages["message"], reading.messages["process"].is_null()
    is_opener = matching(texts, _KEY + "$", among=is_bare & texts.str.ends_with("=").fill_null(False))
    if not is_opener.any():
        return reading
    is_rest = matching(texts, _KEY + r".|^[ \t]*$", among=is_bare)
    lines = _lines(reading, is_opener=is_opener, is_bar=matching(texts, BAR, among=is_bare), is_rest=is_rest)

    bar, opener, text, folded = pl.col("is_bar"), pl.col("is_opener"), pl.col("text"), pl.col("is_folded")
    continues = (bar | (opener & bar.shift(-1)) | (pl.col("is_rest") & bar.shift())) & _SAME_WRITER
    starts = pl.col("head").is_not_null() & (folded & opener).shift(-1, fill_value=False)
    record = only(~folded, pl.when(starts).then(pl.col("index").cast(pl.Int64)).otherwise(-1)).forward_fill()
    lines = lines.with_columns(is_folded=continues.fill_null(False)).with_columns(record=record)
    if (lines := lines.filter(pl.col("record") >= 0)).is_empty():
        return reading

    escaped = only(bar, text).str.replace(BAR, "").str.replace_many(["\\", '"'], ["\\\\", '\\"'])
    piece = (
        pl.when(bar)
        .then(escaped + pl.when(bar.shift(-1)).then(pl.lit("\\n")).otherwise(pl.lit('"')))
        .when(folded)
        .then(" " + text.str.strip_chars() + pl.when(opener).then(pl.lit('"')).otherwise(pl.lit("")))
        .otherwise(text)
    )
    pieces = lines.select("record", "message_row", piece=piece).group_by("record", maintain_order=True)
    whole = pieces.agg(pl.col("message_row").first(), message=pl.col("piece").str.join(""))
    added = reading.messages[whole["message_row"]].with_columns(whole["message"].str.strip_chars_end())
    return _folded(reading, lines.filter(folded)["index"], whole["record"], added)


def _pretty_json(reading: Reading, reader: LineReader) -> Reading:
    """Joins the lines from a `{` above `"@level": ...` to the brace that closes it."""
    is_key = matching(reading.messages["message"], rf"^[ \t]*{FIRST_KEY}", among=reading.messages["process"].is_null())
    if not is_key.any():
        return reading
    text, record = pl.col("text").str.strip_chars(), pl.col("record")
    starts = text.is_in(["{", "[{"]) & pl.col("is_key").shift(-1) & pl.col("is_first")
    depth = (text.str.ends_with("{").cast(pl.Int32) - text.str.starts_with("}").cast(pl.Int32)).cum_sum()
    continues = text.str.contains(r'^["{}\[\]0-9]') & pl.col("head").is_null() & (depth.shift() > 0)
    lines = _lines(reading, is_key=is_key).with_columns(
        record=only(starts, pl.col("index")).forward_fill().over("source")
    )
    is_first = pl.col("index") == record
    lines = lines.drop_nulls("record").filter((is_first | continues).fill_null(False).cum_min().over(record))
    if lines.is_empty():
        return reading
    whole = lines.group_by(record, maintain_order=True).agg(text.str.join("").str.strip_chars("[,"))
    reading = _folded(reading, lines.filter(~is_first)["index"], whole["record"].clear(), reading.messages.clear())
    # The record is read as if it stood on its first line, which keeps its own text.
    reading = reading._replace(records=reading.records.with_columns(written="text"))
    records, messages = reader.reread(reading, whole["record"], whole["text"], is_odd=True)
    return Reading(records.with_columns(text="written").drop("written"), messages)


def _folded(reading: Reading, folded: pl.Series, firsts: pl.Series, added: pl.DataFrame) -> Reading:
    """The records `firsts` get the `added` messages, and the `folded` ones an empty one."""
    records, messages = reading
    rows = pl.int_range(messages.height, messages.height + added.height, dtype=pl.UInt32, eager=True)
    rows = records["message_row"].scatter(firsts, rows).scatter(folded, messages.height + added.height)
    records = records.with_columns(rows, records["is_folded"].scatter(folded, True))
    return Reading(records, pl.concat([messages, added, messages.clear(1)], rechunk=True))
