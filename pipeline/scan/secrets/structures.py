"""Finds the secrets in a value with a marked end: a string, a list or map, an XML element, a heredoc or a YAML block.

All but a string may go on over the lines below.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from pipeline.scan.secrets.text import FIELDS, MASK, Span, Text, end_of
from pipeline.scan.secrets.values import NUMBER, STRING, ValueSecrets, bare, secret

_MASK, _FIELDS, _STRING = re.escape(MASK), re.compile(FIELDS), re.compile(STRING)
_ARROW = re.compile(r"[ \t]*[=-]>[ \t]*")  # In a diff, between the old value and the new.
# A bracket, perhaps after a type or a function: `[]string{`, `cty.StringVal(`, `tftypes.String<`, `jsonencode(`.
_OPENING = re.compile(
    r"(?:[&*]?(?:[a-z]\w{0,40}\.[A-Z]\w{0,40}(?:\[[\w.\[\]]{1,60}\](?=<))?"
    r"|(?:map\[\w+\]|\[\]){1,3}[\w.*]{1,60}(?: \{\})?"
    r"|(?:json|yaml|base64)encode|sensitive|to(?:map|list|set)))?"
    r"""(?:[\[{(](?=[\s"'\[{(]|$|0x|&?[\w.]{1,60}[:=(\[{ ])|<(?="))"""
)
# What go-spew prints before a string: `(string) (len=7) "hunter2"`.
_SPEW = re.compile(r"\(\*?string\)(?:\(0x\w+\)\(| )\(len=\d+\) ")
# As Go prints a list or a map with no quotes: `[a b]`, `map[a:b]`.
_GO_LIST = re.compile(rf"""(?:map)?\[(?!masked\]|\\u0026quot;)(?P<secret>(?:{_MASK}|[^\[\]"{{}}]++)++)\](?![\w*\[])""")
# What a collection is made of, in JSON, HCL and Go.
_TOKEN = re.compile(
    "|".join(
        (
            rf"(?P<fields>{FIELDS})",
            rf"(?<![\w\\]){STRING}(?P<is_key>[ \t]*[:=](?!>)[ \t]*)?",
            r"(?<![\w.-])(?P<word_key>[\w.-]++)[ \t]*[:=][ \t]*+",
            r"(?P<bytes>(?<=\{)0x[0-9a-f]{1,2}\b[0-9a-fx, ]*+|(?<=\[)\d{1,3}(?: \d{1,3})++)",
            r"(?P<heredoc><<-?[A-Za-z_]\w*$)",
            _MASK,  # Its brackets open nothing.
            r"(?P<opening>[\[{(])",
            r'(?P<closing>[\]})]|(?<=")>)',
        )
    )
)
# An unquoted value in a struct that Go printed, as a Kubernetes Secret's `String()` does: `{user: hunter2,}`.
_GO_VALUE = re.compile(r"""(?<=: )[^"'\[\]{}(),]++(?=,)""")
# A collection goes on below only if its first line ends in one of these. Otherwise that line was cut short.
_CONTINUING_ENDS = ("[", "{", "(", ",")
_HEREDOC = re.compile(r"""<<-? ?["']?(?P<word>[A-Za-z_]\w*)["']?[ \t]*(?:# forces replacement)?$""")
_YAML_BLOCK = re.compile(r"[|>][+-]?\d?[ \t]*$")  # The `|-` of `password: |-`
_YAML_KEY = re.compile(r"[\w./-]++:(?: +|$)")
_EXCERPT = re.compile(r" *\d+: ")  # A diagnostic quotes the configuration as `  12:   password = <<EOT`.
_ELEMENT_TEXT = re.compile(r"<!\[CDATA\[(?P<data>.*?)(?:\]\]>|$)|<(?P<closing>/)?[^<>]*+>|(?P<text>[^<\s][^<]*+)")

Keeps = Callable[[str], bool]  # Given a key in a collection, whether its value is left unmasked.


def keeps_nothing(_: str) -> bool:
    return False


def delimited(text: Text, at: int, keeps: Keeps) -> ValueSecrets | None:
    """The secrets in the value that starts at `at`. None if no quote, bracket, heredoc or YAML block opens there."""
    value = text.value
    at = end_of(_SPEW, value, at)
    if string := _STRING.match(value, at):
        spans = [*secret(text, *string.span("secret"))]
        if (arrow := _ARROW.match(value, string.end())) and (new := _STRING.match(value, arrow.end())):
            spans += secret(text, *new.span("secret"))
        # A `'` may be only an apostrophe, so the search for more names goes on inside what it seemed to quote.
        return ValueSecrets(spans, string.end() if string["quote"] == '"' else at)
    if listed := _GO_LIST.match(value, at):
        return ValueSecrets(secret(text, *listed.span("secret")), listed.end())
    if opening := _OPENING.match(value, at):
        return collection(text, opening.end(), keeps)
    if heredoc := _HEREDOC.match(value, at):
        return ValueSecrets(_heredoc(text, heredoc["word"]), len(value))
    if _YAML_BLOCK.match(value, at):
        return ValueSecrets(whole_lines(text.nested()), len(value))
    return None


def collection(text: Text, at: int, keeps: Keeps) -> ValueSecrets:
    """Every value up to the bracket that closes the one before `at`."""
    spans: list[Span] = []
    depth, key, end = 1, "", len(text.value)
    for line in chain([text], _lines_below(text) if text.value.rstrip().endswith(_CONTINUING_ENDS) else ()):
        for token in _TOKEN.finditer(line.value, at if line is text else line.start):
            depth += bool(token["opening"]) - bool(token["closing"])
            if token["fields"] or not depth:
                return ValueSecrets(spans, token.end() if line is text else end)
            if token["is_key"] or token["word_key"]:
                key = token["word_key"] or token["secret"]
                if keeps is keeps_nothing:
                    spans += bare(line, token.end(), NUMBER if token["is_key"] else _GO_VALUE).spans
            elif token["heredoc"]:
                spans += whole_lines(line.nested())
            elif not keeps(key) and (token["secret"] or token["bytes"]):
                spans += secret(line, *token.span("secret" if token["secret"] else "bytes"))
    return ValueSecrets(spans, end)


def _lines_below(text: Text) -> Iterator[Text]:
    """The lines that a value may go on in. A diagnostic's excerpt may stop mid-value, and the value ends with it."""
    is_excerpt = _EXCERPT.match(text.value, text.start)
    for line in text.below():
        if is_excerpt and not _EXCERPT.match(line.value, line.start):
            return
        yield line


def _heredoc(text: Text, word: str) -> Iterator[Span]:
    for line in _lines_below(text):
        start = end_of(_EXCERPT, line.value, line.start) if _EXCERPT.match(text.value, text.start) else line.start
        # The closing word also counts at the end of a line, as a short paste may still have a CI prefix in front of it.
        if re.search(rf"^[\s+~-]*{word}\b|\s{word},?$", line.value[start:]):
            return
        yield from _line_from(line, start + line.indent if start == line.start else start)


def whole_lines(lines: Iterable[Text]) -> Iterator[Span]:
    for line in lines:
        yield from _line_from(line, line.start + line.indent)


def _line_from(line: Text, start: int) -> Iterator[Span]:
    end = fields.start() if (fields := _FIELDS.search(line.value, start)) else len(line.value.rstrip())
    if start < end:
        yield line.span(start, end)


def yaml_mapping(text: Text, keeps: Keeps) -> Iterator[Span]:
    """The values below a line that ends in a colon."""
    for line in text.nested():
        key = _YAML_KEY.match(line.value, start := line.start + line.indent)
        if not key or not (keeps(key[0]) or _YAML_BLOCK.match(line.value, key.end())):
            yield from _line_from(line, key.end() if key else start)


def element(text: Text, at: int, keeps: Keeps) -> ValueSecrets:
    """All text up to the end of the XML element that opens before `at`."""
    spans: list[Span] = []
    depth, tag, end = 1, "", len(text.value)
    for line in chain([text], text.below() if text.value.endswith(">") else ()):
        if line is not text and not re.match(r"\s*(?:<|\S*$)", line.said):
            break
        for token in _ELEMENT_TEXT.finditer(line.value, at if line is text else line.start):
            if group := "text" if token["text"] else "data" if token["data"] else None:
                if not keeps(tag) and not _FIELDS.search(token[group]):
                    spans += secret(line, *token.span(group))
            elif not token[0].endswith(("/>", "]]>")):
                depth, tag = (depth - 1, "") if token["closing"] else (depth + 1, token[0][:100])
                if not depth:
                    return ValueSecrets(spans, token.end() if line is text else end)
    return ValueSecrets(spans, end)
