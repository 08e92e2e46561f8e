"""The console parser's input (`Line`, `Lines`) and its output (`Block`, `BlockEvent`)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from pipeline.scan.events import Event
from pipeline.scan.messages import KINDS
from pipeline.scan.prefixes import REACH

_LONGEST_BLOCK = 20_000  # In lines of the source. A planned value can be a whole Helm chart.
_LINES_PER_PAGE = 32


class Line(NamedTuple):
    row: int  # Its row in the chunk's records.
    writer: int  # One number for each unit of each source.
    line_no: int
    message: str
    event: str | None  # The name of the event whose shape it matched.
    is_proof: bool | None  # Whether only Terraform prints that shape.
    is_boxed: bool  # It had the `│` of a diagnostic's box in front.
    is_below_corner: bool  # The line above is the `╷` that opens a box.
    is_fence: bool  # A Markdown fence, or a record of the -json stream: no block goes on past either.
    json: str | None  # The whole record, if it is one of the -json stream.

    @property
    def kind(self) -> type[Event] | None:
        return KINDS.get(self.event or "")

    @property
    def text(self) -> str:
        return self.message.strip()

    @property
    def indent(self) -> int:
        return len(self.message) - len(self.message.lstrip())


class BlockEvent(NamedTuple):
    kind: type[Event]
    fields: Mapping[str, object]
    is_proof: bool = True


class Block(NamedTuple):
    below: Sequence[Line]  # The block's lines after the first.
    silenced: Sequence[Line]  # The lines that are only this block's text. Any event that they matched is dropped.
    events: Sequence[BlockEvent] = ()  # The events that the block gives. They are placed at its first line.


class Lines:
    """A chunk's console lines, grouped by writer. Few are ever read, so they leave polars a page at a time."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame.select(Line._fields).rechunk()
        self._pages: dict[int, list[Line]] = {}
        self.read_to = 0  # The furthest line of the source that what `below` has yielded depends on.

    def __getitem__(self, index: int) -> Line:
        number = index // _LINES_PER_PAGE
        if number not in self._pages:
            self._pages = {other: page for other, page in self._pages.items() if abs(other - number) == 1}
            self._pages[number] = list(
                map(Line._make, self._frame.slice(number * _LINES_PER_PAGE, _LINES_PER_PAGE).rows())
            )
        return self._pages[number][index % _LINES_PER_PAGE]

    def below(self, index: int) -> Iterator[Line]:
        """The same writer's next lines. Log lines and other units' lines may lie between them."""
        first = last = self[index]
        for line in map(self.__getitem__, range(index + 1, self._frame.height)):
            if line.writer != first.writer or line.line_no > min(last.line_no + REACH, first.line_no + _LONGEST_BLOCK):
                break
            self.read_to, last = max(self.read_to, line.line_no), line
            yield line
        self.read_to = max(self.read_to, last.line_no + REACH)
