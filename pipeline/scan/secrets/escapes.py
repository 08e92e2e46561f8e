r"""Undoes one layer of escapes, so that the rules read `{\"password\":\"hunter2\"}` as `{"password":"hunter2"}`.

The decoded text remembers where each character came from, since the mask is written into the original line.
"""

import html
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cache, partial
from urllib.parse import unquote

from pipeline.scan.secrets.text import BLOCK_LINES, Span, Text

# The three kinds of escape: `\"` in JSON's and Go's strings, `&quot;` in XML, and `%22` in a form.
BACKSLASH = re.compile(r"""\\(?:["'\\/nrt]|u[0-9a-fA-F]{4}|x[0-9a-f]{2})""")
_ENTITY = re.compile(r"&(?:lt|gt|quot|apos|amp|#[0-9]{1,3}|#x[0-9a-fA-F]{1,2});")
_PERCENT = re.compile(r"%[0-7][0-9a-fA-F]")

_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
_BETWEEN_QUOTES = re.compile(r'(?:[^"\\]++|\\.?)++')
_FORM_VALUE = re.compile(r'[^\s&="]+')
_ENCODED_SIGN = re.compile(r"%(?:22|3[ADad])")  # A quote, a colon or an equals sign.
_ANY_ESCAPE = re.compile("|".join(escape.pattern for escape in (BACKSLASH, _ENTITY, _ENCODED_SIGN)))
_LINE = re.compile(r"(?m)^[^\r\n]*")


def unescaped(text: Text) -> Iterator[Text]:
    """Each escaped part of the text, with its outermost layer of escapes undone, and split into lines."""
    is_xml_text = "&quot;" in text.value and '"' not in text.value
    if BACKSLASH.search(text.value) and not is_xml_text:
        for string in _BETWEEN_QUOTES.finditer(text.value):
            if _ANY_ESCAPE.search(string[0]):
                yield from lines_of_string(text, *string.span())
    elif _ENTITY.search(text.value):
        yield _without_entities(text)
    elif _ENCODED_SIGN.search(text.value):
        for field in _FORM_VALUE.finditer(text.value):
            if _ENCODED_SIGN.search(field[0]):
                yield from _lines(substituted(_part(text, *field.span()), _PERCENT, unquote))


def outermost(text: Text) -> str:
    """The text's value, with spaces in place of each string that has escaped quotes or line breaks in it.

    A value's end cannot be told in such a string. It is searched later, once `unescaped` has decoded it.
    """

    def blanked(string: re.Match[str]) -> str:
        is_escaped = '"' in string[0] or "&quot;" in string[0] or (string.start() and "\\n" in string[0])
        return " " * len(string[0]) if is_escaped else string[0]

    value = _BETWEEN_QUOTES.sub(blanked, text.value) if "\\" in text.value else text.value
    return re.sub('[^<>"]+', blanked, value) if "&quot;" in value else value


def lines_of_string(text: Text, start: int, end: int) -> Iterator[Text]:
    return _lines(substituted(_part(text, start, end), BACKSLASH, _from_backslash))


def _from_backslash(escape: str) -> str:
    return chr(int(escape[2:], 16)) if len(escape) > 2 else _LETTERS.get(escape[1], escape[1])


def _without_entities(text: Text) -> Text:
    plain = substituted(text, _ENTITY, html.unescape)
    return plain._replace(start=text.start, below=lambda: map(_without_entities, text.below()), after=text.after)


def _lines(text: Text) -> Iterator[Text]:
    lines = [_part(text, *line.span()) for line in _LINE.finditer(text.value)]
    return _with_next_lines(lines, 0, len(lines))


def _with_next_lines(lines: list[Text], first: int, count: int) -> Iterator[Text]:
    for index in range(first, min(first + count, len(lines))):
        below = partial(_with_next_lines, lines, index + 1, BLOCK_LINES)
        yield lines[index]._replace(below=below, after=below)


def _part(text: Text, start: int, end: int) -> Text:
    return Text(text.value[start:end], lambda first, last: text.span(start + first, start + last))


def substituted(text: Text, escape: re.Pattern[str], decode: Callable[[str], str]) -> Text:
    """The text with each escape decoded. Its spans map back to whole escapes, never to a part of one."""
    if not escape.search(text.value):
        return text

    @cache  # Worked out only when a span is asked for, as most texts hold no secret.
    def shifts() -> tuple[list[int], list[int], list[int]]:
        """Where each escape starts and ends once decoded, and how many characters decoding has removed so far."""
        starts, ends, gone = [], [], [0]
        for found in escape.finditer(text.value):
            starts.append(found.start() - gone[-1])
            gone.append(gone[-1] + len(found[0]) - len(decode(found[0])))
            ends.append(found.end() - gone[-1])
        return starts, ends, gone

    def span(start: int, end: int) -> Span:
        starts, ends, gone = shifts()
        return text.span(start + gone[bisect_right(ends, start)], end + gone[bisect_left(starts, end)])

    return Text(escape.sub(lambda found: decode(found[0]), text.value), span)
