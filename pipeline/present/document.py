"""A short document that prints as plain text or as Markdown. Whatever comes from a log is marked, and stays text."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from pipeline.present.text import aligned, backticks_around, inert, one_line


@dataclass(frozen=True)
class Quoted:
    """Text from a log."""

    text: str


@dataclass(frozen=True)
class Url:
    address: str


Piece = str | Quoted | Url  # A plain string is our own wording.


@dataclass(frozen=True)
class Heading:
    pieces: Sequence[Piece]
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    pieces: Sequence[Piece]


@dataclass(frozen=True)
class Items:
    items: Sequence[Sequence[Piece]]


@dataclass(frozen=True)
class Verbatim:
    lines: Sequence[str]


Block = Heading | Paragraph | Items | Verbatim


def grid(rows: Iterable[Sequence[object]], right: Iterable[int] = ()) -> Verbatim:
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    numbers = set(right)
    return Verbatim(aligned(cells, [n in numbers for n in range(len(cells[0]))]))


def as_text(blocks: Iterable[Block], width: int | None = None) -> str:
    def fill(pieces: Sequence[Piece], first: str, rest: str) -> str:
        text = one_line(
            "".join(p if isinstance(p, str) else p.text if isinstance(p, Quoted) else p.address for p in pieces)
        )
        if width is None:
            return first + text
        return textwrap.fill(
            text, width, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
        )

    lines = []
    for block in blocks:
        match block:
            case Heading(pieces, level):
                title = fill(pieces, "", "")
                lines += ["", title, *(["=" * max(map(len, title.splitlines()))] if level == 1 else [])]
            case Paragraph(pieces):
                lines.append(fill(pieces, "  ", "  "))
            case Items(items):
                lines += [fill(item, "  - ", "    ") for item in items]
            case Verbatim(text):
                lines += [f"    {inert(line)}".rstrip() for line in text]
    return "\n".join(lines).lstrip("\n")


def as_markdown(blocks: Iterable[Block]) -> str:
    def inline(piece: Piece) -> str:
        if isinstance(piece, Url) and piece.address.startswith(("https://", "http://")):
            return f"<{quote(piece.address, safe=':/#?&=%+@')}>"
        if isinstance(piece, str):
            return piece
        text = one_line(piece.text if isinstance(piece, Quoted) else piece.address)
        ticks = backticks_around(text, 1)
        return f"{ticks} {text} {ticks}" if len(ticks) > 1 or not text else f"`{text}`"

    parts = []
    for block in blocks:
        match block:
            case Heading(pieces, level):
                parts.append(f"{'#' * (level + 2)} {''.join(map(inline, pieces))}")
            case Paragraph(pieces):
                parts.append("".join(map(inline, pieces)))
            case Items(items):
                parts.append("\n".join(f"- {''.join(map(inline, item))}" for item in items))
            case Verbatim(lines):
                text = inert("\n".join(lines))
                parts.append(f"{backticks_around(text, 3)}text\n{text}\n{backticks_around(text, 3)}")
    return "\n\n".join(parts)
