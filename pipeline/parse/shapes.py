"""A shape is one wording of one kind of message. `match` turns messages into events."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

# What an event can carry: the thing it is about, what sort of thing or step, free text, and a number or version.
SLOTS = ("name", "kind", "detail", "value")

# Polars' classes take in all of Unicode, which makes a pattern many times slower to compile.
_ASCII = {r"\d": "[0-9]", r"\w": "[0-9A-Za-z_]", r"\S": r"[^ \t]", r"\s": r"[ \t]"}
_FIELD_VALUE = r'(?:"(?:[^"\\]|\\.)*"|[^ ]*)'
_LABELS = {"event": pl.String, "is_proof": pl.Boolean}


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
        slots = {slot: pl.repeat(None, len(messages), dtype=pl.String, eager=True) for slot in SLOTS}
        if self.groups:
            slots |= messages.str.extract_groups(self.regex).struct.unnest().to_dict()
        for slot, key in self.fields.items():
            pair = messages.str.extract(f" (?:{key})={_FIELD_VALUE}", 0)
            slots[slot] = pair.str.splitn("=", 2).struct[1].str.strip_chars('"')
        # A group that directly follows a quotation mark holds a Go-quoted string.
        for slot in re.findall(r'"\(\?P<(\w+)>', self.pattern):
            slots[slot] = slots[slot].str.replace_many(['\\"', "\\\\"], ['"', "\\"])
        return pl.DataFrame({"message": messages, **slots})


def match(rows: pl.DataFrame, shapes: Sequence[Shape]) -> pl.DataFrame:
    """The rows whose `message` has one of the shapes, with `event`, `is_proof` and the slots in its place.

    One pass finds the candidates, and each distinct message is read once. Frequent shapes should come first.
    """
    any_shape = "|".join(re.sub(r"\(\?P<\w+>", "(?:", shape.regex) for shape in shapes)
    candidates = rows.filter(pl.col("message").str.contains(any_shape))
    unread = candidates["message"].unique()
    readings = [pl.DataFrame(schema={"message": pl.String, **dict.fromkeys(SLOTS, pl.String), **_LABELS})]
    for shape in shapes:
        if unread.is_empty():
            break
        fits = unread.str.contains(shape.regex)
        if fits.any():
            labels = {"event": pl.lit(shape.event), "is_proof": pl.lit(shape.is_proof)}
            readings.append(shape.read(unread.filter(fits)).with_columns(**labels))
            unread = unread.filter(~fits)
    return candidates.join(pl.concat(readings, rechunk=True), on="message", maintain_order="left").drop("message")
