"""A shape is one wording of one kind of event. `match` finds the messages that have a shape, and reads their fields.

    Shape(LockAcquired, r"acquired lock (?P<path>\\S+)", {"acquired lock state.lock": ("state.lock",)})

The shapes themselves are in messages/.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import polars as pl

from pipeline.scan.columns import matching
from pipeline.scan.events import Event
from pipeline.scan.patterns import Pattern, portable

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_VALUE = rf"(?:{_QUOTED}|[^ ]*)"
# A message up to any point that is outside quoted values. In `error="bad id=7" id=9`, the field `id` is 9.
_OUTSIDE_VALUES = rf'^(?:[^=]|=+{_QUOTED}|=+[^"=])*?=*'


@dataclass(frozen=True, eq=False)
class Shape:
    event: type[Event]
    pattern: str  # Matched from the start of the message. Its groups are named after the event's fields.
    samples: Mapping[str, Sequence[object]]  # Messages, each with the values of its groups, then of its `fields`.
    fields: Mapping[str, str] = field(default_factory=dict)  # The event's fields that come from a ` key=value`.
    is_proof: bool = True  # False if another program could print it too.
    is_frequent: bool = False  # Printed for each resource, and so read by polars and not in a loop.
    starts_anywhere: bool = False  # Its pattern opens with a wildcard. Saying so only makes matching faster.
    is_fallback: bool = False  # It also fits messages of the shapes above it, which keep them.

    def __post_init__(self) -> None:
        if unknown := {*self.groups, *self.fields} - set(self.event.schema):
            raise TypeError(f"{self.event.__name__} has no field {unknown.pop()}")

    @cached_property
    def regex(self) -> Pattern:
        return portable(f"^(?:{self.pattern})")

    @cached_property
    def bare_regex(self) -> Pattern:
        """Without its groups, to be joined with others."""
        return Pattern(*(re.sub(r"\(\?P<\w+>", "(?:", spelling) for spelling in self.regex))

    @cached_property
    def groups(self) -> list[str]:
        return re.findall(r"\(\?P<(\w+)>", self.pattern)

    @cached_property
    def _quoted(self) -> list[str]:
        """A group that directly follows a quotation mark holds a Go-quoted string."""
        return re.findall(r'"\(\?P<(\w+)>', self.pattern)

    def read_in_polars(self, messages: pl.Series) -> pl.DataFrame:
        """The text of each group and field, from messages that have this shape."""
        found = messages.str.extract_groups(self.regex.polars).struct.unnest().to_dict() if self.groups else {}
        with_quotes = messages.str.contains('="', literal=True).arg_true() if self.fields else pl.Series()
        found |= {name: _field(messages, key, with_quotes) for name, key in self.fields.items()}
        for name in self._quoted:
            if found[name].str.contains("\\", literal=True).any():
                found[name] = found[name].str.replace_many(['\\"', "\\\\"], ['"', "\\"])
        return pl.DataFrame(found)

    def read_in_python(self, messages: Sequence[str]) -> pl.DataFrame:
        """The same as `read_in_polars`. For a few messages it is quicker, as Python keeps its patterns compiled."""
        matches = list(filter(None, map(self._compiled.match, messages)))
        found = {name: [one[name] for one in matches] for name in self.groups}
        for name, key in self.fields.items():
            found[name] = [_field_in(message, key) for message in messages]
        for name in self._quoted:
            found[name] = [re.sub(r'\\(["\\])', r"\1", text) if text and "\\" in text else text for text in found[name]]
        return pl.DataFrame([pl.Series(name, values, pl.String) for name, values in found.items()])

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.regex.python, re.ASCII)


def _field_in(message: str, key: str) -> str | None:
    """The value in ` key=value` or ` key="value"`. Only a quoted value can hold something that looks like a field."""
    before = _OUTSIDE_VALUES if '="' in message else ""
    pair = re.search(f"{before} (?:{key})=({_VALUE})", message)
    return pair[1].removeprefix('"').removesuffix('"') if pair else None


def _field(messages: pl.Series, key: str, with_quotes: pl.Series) -> pl.Series:
    """`_field_in`, for a column. `with_quotes` are the rows that have a quoted value."""
    pair = messages.str.extract(f" (?:{key})={_VALUE}", 0)
    value = pair.str.splitn("=", 2).struct[1] if "|" in key else pair.str.slice(len(key) + 2)
    if len(with_quotes):
        quoting = messages.gather(with_quotes)
        rest = quoting.str.strip_prefix(quoting.str.extract(f"{_OUTSIDE_VALUES} (?:{key})=", 0))
        value = value.scatter(with_quotes, rest.str.extract(f"^{_VALUE}", 0))
    return value.str.strip_prefix('"').str.strip_suffix('"')


class Matches(NamedTuple):
    """The messages of one chunk that have one shape."""

    shape: Shape
    rows: pl.Series
    texts: pl.DataFrame  # Of its groups and fields.


def match(messages: pl.Series, among: pl.Series, shapes: Sequence[Shape]) -> Iterator[Matches]:
    """A message has the first shape that fits it, the frequent ones going first."""
    # The regex engine builds its states as it goes. Wildcards that overlap multiply them, so those shapes go apart.
    is_candidate = matching(messages, _any_of(shape for shape in shapes if not shape.starts_anywhere), among)
    if floating := [shape for shape in shapes if shape.starts_anywhere]:
        is_candidate |= matching(messages, _any_of(floating), among & ~is_candidate)
    rows, unread = is_candidate.arg_true(), messages.filter(is_candidate)
    for shape in shapes:
        if shape.is_frequent and len(rows) and (fits := unread.str.contains(shape.regex.polars)).any():
            yield Matches(shape, rows.filter(fits), shape.read_in_polars(unread.filter(fits)))
            rows, unread = rows.filter(~fits), unread.filter(~fits)

    if rows.is_empty():  # Compiling the next pattern takes a while.
        return
    rare = [shape for shape in shapes if not shape.is_frequent]
    first_fit = re.compile("|".join(f"({shape.bare_regex.python})" for shape in rare), re.ASCII)
    fitting: dict[Shape, dict[int, str]] = defaultdict(dict)
    for index, message in zip(rows, unread, strict=True):
        if (fit := first_fit.match(message)) and fit.lastindex:
            fitting[rare[fit.lastindex - 1]][index] = message
    for shape, texts in fitting.items():
        yield Matches(shape, pl.Series(list(texts), dtype=pl.UInt32), shape.read_in_python(list(texts.values())))


def _any_of(shapes: Iterable[Shape]) -> str:
    """A pattern that fits all messages of these shapes. It widens `.{0,200}` to `.*`, which polars matches faster."""
    return "|".join(re.sub(r"\.\{[01],\d+\}", ".*", shape.bare_regex.polars) for shape in shapes)


def fields_of(matches: Sequence[Matches]) -> pl.DataFrame:
    """One row for each message, with every field of the matches' event in its own type."""
    columns = []
    for name, dtype in matches[0].shape.event.schema.items():
        parts = [
            texts[name] if name in texts.columns else pl.Series(name, dtype=pl.String).clear(len(rows))
            for _, rows, texts in matches
        ]
        text = pl.concat(parts, rechunk=True) if len(parts) > 1 else parts[0]
        columns.append(
            text
            if dtype == pl.String
            else text.is_not_null()
            if dtype == pl.Boolean
            else text.cast(dtype, strict=False)
        )
    return pl.DataFrame(columns)
