"""A shape is one wording of one kind of message. `match` turns messages into events."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from pipeline.parse.columns import matching

# What an event can carry: the thing it is about, what sort of thing or step, free text, and a number or version.
SLOTS = ("name", "kind", "detail", "value")

# Polars' classes take in all of Unicode, which makes a pattern many times slower to compile.
_ASCII = {r"\d": "[0-9]", r"\w": "[0-9A-Za-z_]", r"\S": r"[^ \t]", r"\s": r"[ \t]"}
_FIELD_VALUE = r'(?:"(?:[^"\\]|\\.)*"|[^ ]*)'


@dataclass(frozen=True)
class Shape:
    event: str
    pattern: str  # Matched from the start of the message. Its groups are named after SLOTS.
    samples: Mapping[str, Sequence[str | None]]  # Messages, each with the values of its groups, then its fields.
    fields: Mapping[str, str] = field(default_factory=dict)  # Slots filled from hclog fields, which come in any order.
    is_proof: bool = True  # False if another program could print it too.

    @cached_property
    def regex(self) -> str:
        return "^(?:" + re.sub(r"\\.", lambda escape: _ASCII.get(escape[0], escape[0]), self.pattern) + ")"

    @cached_property
    def groups(self) -> list[str]:
        return re.findall(r"\(\?P<(\w+)>", self.pattern)

    def read(self, messages: pl.Series) -> pl.DataFrame:
        """The slots of messages that have this shape."""
        slots = dict.fromkeys(SLOTS, messages.clear(len(messages)))
        if self.groups:
            slots |= messages.str.extract_groups(self.regex).struct.unnest().to_dict()
        for slot, key in self.fields.items():
            pair = messages.str.extract(f" (?:{key})={_FIELD_VALUE}", 0)
            slots[slot] = pair.str.splitn("=", 2).struct[1].str.strip_chars('"')
        # A group that directly follows a quotation mark holds a Go-quoted string.
        for slot in re.findall(r'"\(\?P<(\w+)>', self.pattern):
            if slots[slot].str.contains("\\", literal=True).any():
                slots[slot] = slots[slot].str.replace_many(['\\"', "\\\\"], ['"', "\\"])
        return pl.DataFrame(slots)


def match(messages: pl.Series, among: pl.Series, shapes: Sequence[Shape]) -> pl.DataFrame:
    """For each message that has one of the shapes: its `row`, `event`, `is_proof` and slots.

    One pass finds the candidates, and each distinct message is read once. Frequent shapes should come first.
    """
    any_shape = "|".join(re.sub(r"\(\?P<\w+>", "(?:", shape.regex) for shape in shapes)
    rows = matching(messages, any_shape, among).arg_true()
    candidates = pl.DataFrame({"row": rows, "message": messages.gather(rows)})
    unread = candidates.group_by("message").agg("row")
    readings, places, fitted = [pl.DataFrame(schema=dict.fromkeys(SLOTS, pl.String))], [unread["row"].clear()], []
    for shape in shapes:
        if unread.is_empty():
            break
        fits = unread["message"].str.contains(shape.regex)
        if fits.any():
            found, unread = unread.filter(fits), unread.filter(~fits)
            readings.append(shape.read(found["message"]))
            places.append(found["row"])
            fitted.append((shape.event, shape.is_proof, found.height))
    labels = pl.DataFrame(fitted, {"event": pl.String, "is_proof": pl.Boolean, "count": pl.UInt32}, orient="row")
    labels = labels.with_columns(count=pl.int_ranges("count")).explode("count").drop("count")
    return pl.concat(readings, rechunk=True).hstack(labels).with_columns(pl.concat(places, rechunk=True)).explode("row")
