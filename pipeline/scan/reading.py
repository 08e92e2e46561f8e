"""Reads each line once: its prefix, unit, time and writer, and where its message starts.

    2024-03-04T05:06:07.1234567Z [live/vpc] 2024-03-04T05:06:07.123Z [DEBUG] provider.terraform-provider-acme: Sent
    |---------------- prefix --------------|------------- head -------------|------------- relay -------------|

The prefix gives `stamp` and `unit`, the head `at` and `level`, and the relay `process`. The rest is the message.
Masking, matching and the clocks are all given this reading, and none of them looks for these parts again.

Most lines are plain: a head and a message, or a message alone. The few others are called odd here. They have a prefix,
colours, or other lines inside them, and only they go through wrappers.py, prefixes.py and unfolding.py.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import polars as pl

from pipeline.scan import envelopes, unfolding, wrappers
from pipeline.scan.columns import matching, passing, spliced, true_at
from pipeline.scan.distinct import Messages
from pipeline.scan.prefixes import Prefixes, may_be_wrapped
from pipeline.scan.units import Units

_ODD_CUE = f"{wrappers.PREFIX_CUE}|{wrappers.MARKUP_CUE}|{unfolding.CUE}"
_NO_TEXT = pl.lit(None, pl.String)
_OF_A_PLAIN_LINE = {
    "prefix": _NO_TEXT,
    "unit": _NO_TEXT,
    "stamp": _NO_TEXT,  # The time in the prefix, spelled as a head's.
    "is_boxed": pl.lit(False),  # Whether the prefix has the bar of a diagnostic's box.
    "opening": _NO_TEXT,  # If the message stands in a quoted string, the text that opens it: `msg="`.
    "json": _NO_TEXT,  # The whole record, if it is one of the -json stream.
    "flaw": _NO_TEXT,  # `TornLine` or `Undecodable`.
    "is_first": pl.lit(True),  # A line that holds several lines has a record for each.
}

Test = Callable[[pl.Series], pl.Series]


class Reading(NamedTuple):
    records: pl.DataFrame  # The lines' own columns, `head`, `message_row`, and those of _OF_A_PLAIN_LINE.
    messages: pl.DataFrame  # Each distinct `message`, with its `relay` and `process`.

    def of_records(self, name: str) -> pl.Series:
        """A column of `messages`, for each record."""
        return self.messages[name].gather(self.records["message_row"])


class LineReader:
    """Give it a source's chunks in order. Its readings do not depend on where they were cut."""

    def __init__(self) -> None:
        self.prefixes, self._units = Prefixes(), Units()

    def read(self, lines: pl.DataFrame, literals: Mapping[str, str], tests: Mapping[str, Test]) -> Reading:
        """`lines` has `source`, `line_no` and `text`.

        Each of `literals` and `tests` adds a column of its name: whether the line holds that text, or passes that test.
        Routine messages are not given to the tests, and do not pass them.
        """
        messages = Messages()
        lines = _with_heads_and_messages(lines, messages)
        messages.sift(*wrappers.IN_INNER_MARKUP, *unfolding.IN_INNER_LEVEL, *literals.values())
        found = {name: messages.containing(pl.escape_regex(text)) for name, text in literals.items()}
        found |= {name: passing(messages.texts, test, among=~messages.is_routine) for name, test in tests.items()}
        found["is_odd"] = _is_odd(messages)
        return self._read(lines.hstack(pl.DataFrame(found)[lines["message_row"]]), messages)

    def reread(self, reading: Reading, rows: pl.Series, texts: pl.Series, **columns: object) -> Reading:
        """Reads some lines again with other text, as after masking. `rows` are their first records.

        `columns` are set on their new records.
        """
        records, messages = reading.records, Messages()
        lines = records[rows].drop("head", "message_row").with_columns(text=texts, place=rows, **columns)
        again = self._read(_with_heads_and_messages(lines, messages), messages)
        is_changed = true_at(rows, records.height)
        is_replaced = is_changed.filter(records["is_first"]).gather(records["is_first"].cum_sum() - 1)
        renumbered = again.records.with_columns(pl.col("message_row") + reading.messages.height)
        return Reading(
            spliced(records, is_replaced, renumbered, "place"),
            pl.concat([reading.messages, again.messages], rechunk=True),
        )

    def _read(self, lines: pl.DataFrame, messages: Messages) -> Reading:
        records = lines.with_columns(**_OF_A_PLAIN_LINE)
        is_odd = lines["is_odd"] | self.prefixes.has_prefix(lines)
        if is_odd.any():
            odd = _peeled(records, is_odd, messages)
            self.prefixes.learn(odd.filter("is_odd"))
            if self.prefixes.has_learned:  # Then even lines that looked plain have a prefix.
                is_odd |= self.prefixes.has_prefix(records)
                odd = self.prefixes.strip(odd if odd.height == is_odd.sum() else _peeled(records, is_odd, messages))
            odd = unfolding.unfold(wrappers.with_stamps(self._units.assign(odd)))
            messages.drop(records["message_row"].filter(lines["is_odd"]))
            records = spliced(records, is_odd, odd.with_columns(messages.add(odd["body"], odd["head"])), "row")
        return Reading(records, envelopes.read_writers(messages.texts.str.strip_chars_end(), messages.has_head))


def _with_heads_and_messages(lines: pl.DataFrame, messages: Messages) -> pl.DataFrame:
    heads = envelopes.heads_of(lines["text"])
    return lines.hstack([heads, messages.add(lines["text"], heads)])


def _is_odd(messages: Messages) -> pl.Series:
    """Whether there may be more to each message's line than a head and a message."""
    is_odd = messages.containing(wrappers.INNER_MARKUP_CUE) | matching(messages.texts, _ODD_CUE, ~messages.has_head)
    has_two_levels = messages.containing(unfolding.INNER_LEVEL) & messages.has_head
    return is_odd | may_be_wrapped(messages) | unfolding.is_torn_into(messages.texts, has_two_levels)


def _peeled(records: pl.DataFrame, is_wanted: pl.Series, messages: Messages) -> pl.DataFrame:
    lines = records.with_row_index("row").filter(is_wanted)
    # With no head, the message is the whole line, or as much of an SDK's note as matters.
    body = messages.texts.gather(lines["message_row"]).zip_with(lines["head"].is_null(), lines["text"])
    return wrappers.peel(lines.with_columns(body=body))
