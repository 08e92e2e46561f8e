"""What every event has. Each kind of event is a subclass, declared in `messages/` beside its wordings."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import ClassVar, TypeVar, dataclass_transform

import polars as pl

_COLUMN_TYPES: dict[object, pl.DataType] = {
    bool: pl.Boolean(),
    int | None: pl.Int64(),
    list[str] | None: pl.List(pl.String),
}


PLACE = ("seq", "line_no", "at", "is_precise", "process")


@dataclass(eq=False)
class _Place:
    seq: int  # Position among the run's records. Order by this, never by time.
    line_no: int
    at: int | None  # Microseconds, UTC if the zone is known. A line with no time has that of the last one above.
    is_precise: bool | None  # Whether its time has fractions of a second. None if it has no time of its own.
    process: str | None


@dataclass_transform(eq_default=False)
@dataclass(eq=False, repr=False)
class Event(_Place):
    """A subclass's fields are text, `int | None` or `list[str] | None`. A `bool` says whether its group matched."""

    schema: ClassVar[dict[str, pl.DataType]] = {}  # Of those fields.

    def __init_subclass__(cls) -> None:
        own = fields(dataclass(cls, eq=False, repr=False, match_args=False))[len(PLACE) :]
        cls.schema = {field.name: _COLUMN_TYPES.get(field.type, pl.String()) for field in own}

    @property
    def own_time(self) -> int | None:
        return None if self.is_precise is None else self.at

    @property
    def resolution_ms(self) -> float:
        return 1.0 if self.is_precise else 1000.0


E = TypeVar("E", bound=Event)
SEQ = attrgetter("seq")


class TornLine(Event):
    """A line that is cut short, or joined to another."""


class Undecodable(Event):
    """A line with bytes that are not UTF-8."""
