"""A short document that prints as plain text or as Markdown.

    [Title(["Error at line 7"]), Paragraph(["Resource: ", Quoted("aws_vpc.main")])]

Whatever comes from a log is wrapped in `Quoted`, and becomes code in Markdown. A stranger's log can then put no link,
image or @mention into a reply that a bot posts.
"""

import textwrap
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from urllib.parse import quote

from pipeline.present.text import aligned, backticks_around, inert, one_line

_COMMENT_BYTES = 64_000  # A comment on GitHub holds 65,536 characters, and whoever posts this may add a line.
_CUT_NOTE = "The rest is left out, to fit in a comment. `--format text` has all of it."


@dataclass(frozen=True)
class Quoted:
    """Text from a log."""

    text: str


@dataclass(frozen=True)
class Hyperlink:
    address: str


Phrase = str | Quoted | Hyperlink  # A plain string is our own wording.


@dataclass(frozen=True)
class Title:
    pieces: Sequence[Phrase]
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    pieces: Sequence[Phrase]


@dataclass(frozen=True)
class Items:
    """A bulleted list."""

    items: Sequence[Sequence[Phrase]]


@dataclass(frozen=True)
class Verbatim:
    """Lines that are printed as they are, in a fixed-width font."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Grid:
    """A table."""

    header: Sequence[str]
    rows: Sequence[Sequence[Phrase]]
    right: Collection[int] = ()  # The columns that hold numbers.
    needs_header: bool = True  # Whether plain text shows the header. A table in Markdown always has one.


Element = Title | Paragraph | Items | Verbatim | Grid


def joined(items: Iterable[Sequence[Phrase]], separator: str) -> list[Phrase]:
    return [piece for item in items for piece in (separator, *item)][1:]


def titled(title: str, grid: Grid) -> list[Element]:
    """A table below its title, or nothing if it has no rows."""
    return [Title([title]), grid] if grid.rows else []


def _plain_text(piece: Phrase) -> str:
    return one_line(piece if isinstance(piece, str) else piece.text if isinstance(piece, Quoted) else piece.address)


def as_text(elements: Iterable[Element], width: int | None = None) -> str:
    def fill(pieces: Sequence[Phrase], first: str, rest: str) -> str:
        text = "".join(map(_plain_text, pieces))
        if width is None:
            return first + text
        return textwrap.fill(
            text, width, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
        )

    lines = []
    for element in elements:
        match element:
            case Title(pieces, level):
                title = fill(pieces, "", "")
                lines += ["", title, *(["=" * max(map(len, title.splitlines()))] if level == 1 else [])]
            case Paragraph(pieces):
                lines.append(fill(pieces, "  ", "  "))
            case Items(items):
                lines += [fill(item, "  - ", "    ") for item in items]
            case Verbatim(text):
                lines += [f"    {inert(line)}".rstrip() for line in text]
            case Grid(header, rows, right, needs_header):
                cells = [[_plain_text(cell) for cell in row] for row in ([header, *rows] if needs_header else rows)]
                lines += [f"    {line}" for line in aligned(cells, [n in right for n in range(len(header))])]
    return "\n".join(lines).lstrip("\n")


def as_markdown(elements: Iterable[Element]) -> str:
    def inline(piece: Phrase) -> str:
        if isinstance(piece, Hyperlink) and piece.address.startswith(("https://", "http://")):
            return f"<{quote(piece.address, safe=':/#?&=%+@')}>"
        if isinstance(piece, str):
            return piece
        text = _plain_text(piece)
        ticks = backticks_around(text, 1)
        return f"{ticks} {text} {ticks}" if len(ticks) > 1 or not text else f"`{text}`"

    parts = []
    for element in elements:
        match element:
            case Title(pieces, level):
                parts.append(f"{'#' * (level + 2)} {''.join(map(inline, pieces))}")
            case Paragraph(pieces):
                parts.append("".join(map(inline, pieces)))
            case Items(items):
                parts.append("\n".join(f"- {''.join(map(inline, item))}" for item in items))
            case Verbatim(lines):
                text = inert("\n".join(lines))
                parts.append(f"{backticks_around(text, 3)}text\n{text}\n{backticks_around(text, 3)}")
            case Grid(header, rows, right):
                rule = ["---:" if n in right else "---" for n in range(len(header))]
                table = ([inline(cell).replace("|", "\\|") for cell in row] for row in (header, rule, *rows))
                parts.append("\n".join(f"| {' | '.join(row)} |" for row in table))
    sizes = accumulate(len(part.encode(errors="replace")) + 2 for part in parts)
    fitting = [part for part, size in zip(parts, sizes, strict=True) if size <= _COMMENT_BYTES]
    return "\n\n".join(parts if fitting == parts else [*fitting, _CUT_NOTE])
