"""What the console's parser reads, and what it finds."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from pipeline.scan.events import Event
from pipeline.scan.messages import KINDS
from pipeline.scan.prefixes import REACH

_LONGEST_BLOCK = 20_000  # In lines of the source. A planned value can be a whole Helm chart.
_PAGE = 32


class Line(NamedTuple):
    row: int  # Of its record.
    writer: int  # One number for each unit of each source.
    line_no: int
    message: str
    event: str | None
    is_proof: bool | None
    is_boxed: bool
    is_below_corner: bool  # The line above opens a box.
    is_fence: bool  # A Markdown fence, or a record of the -json stream: no block goes on past either.
    json: str | None

    @property
    def kind(self) -> type[Event] | None:
        return KINDS.get(self.event or "")

    @property
    def text(self) -> str:
        return self.message.strip()

    @property
    def indent(self) -> int:
        return len(self.message) - len(self.message.lstrip())


class Found(NamedTuple):
    kind: type[Event]
    fields: Mapping[str, object]
    is_proof: bool = True


class Block(NamedTuple):
    below: Sequence[Line]  # Its lines, less the first.
    own: Sequence[Line]  # Those of all its lines that are only its text, whatever they look like.
    events: Sequence[Found] = ()  # What it says. They stand at its first line.


class Lines:
    """A chunk's console lines, writer by writer. Most are never asked for, and stay in polars."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame.select(Line._fields).rechunk()
        self._pages: dict[int, list[Line]] = {}
        self.read_to = 0  # The last line of the source that could have changed an answer of `below`.

    def __getitem__(self, index: int) -> Line:
        number = index // _PAGE
        if number not in self._pages:
            self._pages = {other: page for other, page in self._pages.items() if abs(other - number) == 1}
            self._pages[number] = list(map(Line._make, self._frame.slice(number * _PAGE, _PAGE).rows()))
        return self._pages[number][index % _PAGE]

    def below(self, index: int) -> Iterator[Line]:
        """The same writer's next lines. Log lines and other units' lines may lie between them."""
        first = last = self[index]
        for line in map(self.__getitem__, range(index + 1, self._frame.height)):
            if line.writer != first.writer or line.line_no > min(last.line_no + REACH, first.line_no + _LONGEST_BLOCK):
                break
            self.read_to, last = max(self.read_to, line.line_no), line
            yield line
        self.read_to = max(self.read_to, last.line_no + REACH)
