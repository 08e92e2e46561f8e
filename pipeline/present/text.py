"""Escapes text from logs, so that no terminal or Markdown viewer acts on it, and words numbers for people."""

import re
from collections.abc import Sequence

# Control characters, and those that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# An underscore inside a word, as in aws_vpc, is no markup and needs no escape.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&@#$!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")


def inert(text: str) -> str:
    """Spells out control characters, so that no terminal acts on them. Tabs and line feeds stay."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return inert(text).replace("\n", "\\n").replace("\t", " ")


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def markdown_text(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def backticks_around(text: str, least: int) -> str:
    """A fence for the text as Markdown code: more backticks in a row than the text itself has."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(ms: float | None, resolution_ms: float | None = 1) -> str:
    """Such as `250 ms`, `4.2 s` or `3 min 57 s`. A time from a clock with whole seconds gets no fraction."""
    if ms is None:
        return "unknown"
    is_coarse = (resolution_ms or 1) >= 1000
    if ms >= 59_950:
        minutes, seconds = divmod(round(ms / 1000), 60)
        return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes} min {seconds} s"
    if is_coarse:
        return f"{ms / 1000:.0f} s" if ms >= 1000 else "<1 s"
    return f"{ms / 1000:.1f} s" if ms >= 1000 else f"{ms:.0f} ms" if ms >= 1 else "<1 ms"


def is_measurable(ms: float | None, resolution_ms: float | None) -> bool:
    """Whether a time is one step of its clock or more. A shorter one is no use as a bound: "at least <1 s"."""
    return (ms or 0) >= (resolution_ms or 1)


def lower_bound(wording: str, ms: float | None, resolution_ms: float | None) -> str:
    """The wording with "at least 3 s" for its `{}`, or nothing if no time is known."""
    return wording.format(f"at least {duration(ms, resolution_ms)}") if ms else ""


def holds_up(vertices: int) -> str:
    """What waits for a resource is not only other resources, but also outputs, modules and providers."""
    return f"holds up {counted(vertices, 'later step')}" if vertices else ""


def aligned(rows: Sequence[Sequence[str]], is_right: Sequence[bool] = ()) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = [">" if n < len(is_right) and is_right[n] else "<" for n in range(len(widths))]
    return [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)).rstrip()
        for row in rows
    ]
