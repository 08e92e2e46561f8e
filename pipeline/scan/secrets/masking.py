"""Runs the rules over a chunk's lines, and writes the masks in."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain, compress
from operator import or_

import polars as pl

from pipeline.scan.long_patterns import contains
from pipeline.scan.secrets import commands, generated, looks, named, patterns, stores, tokens
from pipeline.scan.secrets.escapes import BACKSLASH, unescaped
from pipeline.scan.secrets.reader import COLUMNS, Reader
from pipeline.scan.secrets.text import BLOCK_LINES, MASK, Rule, Span, Text
from pipeline.scan.secrets.values import SIGNED_BY_AWS

_ENTITIES = r"(?:&|u0026)(?:amp;)*(?:quot;|apos;|gt;|#)"  # `&quot;` hides a line's cues, so it gets every rule.
_RULES = (*tokens.RULES, *commands.RULES, *patterns.RULES, *stores.RULES, named.RULE, generated.RULE)
# A rule's cue is a cheap pattern that any line with its secret matches. As one pattern, these two take twice as long.
_CUES = ("|".join([*(rule.cue for rule in _RULES if rule.cue and rule is not named.RULE), _ENTITIES]), named.CUE)
# Every request to AWS has two credentials: in a dump's headers, which are masked here, or in fields that the provider
# has masked itself. These and the ids of requests are most of the lines with a cue, so they are kept from the rules.
# That cuts the time for such dumps to a third.
_AWS_HEADER = (
    r"(?:Authorization: AWS4-HMAC-SHA256 Credential=[A-Za-z0-9/_-]+, SignedHeaders=[a-z0-9;-]+, Signature=[0-9a-f]+"
    r"|X-Amz-Security-Token: [A-Za-z0-9+/=]{16,})\r?$"
)
_MASKED_BY_AWS = rf'authorization[":=]+{SIGNED_BY_AWS}|security_token[":=]+\*{{5}}'
_PUBLIC = rf'{_MASKED_BY_AWS}|(?:[Rr]equest[Ii]d|content_sha256)[":=> ]+[A-Za-z0-9]+'
_DEEPEST_ESCAPING = 6
_JSON_RECORD = re.compile(r'\{ ?"(?:@|time"|level")')
_JSON_VALUE = re.compile(r'"(?P<string>(?:[^"\\]++|\\.)*+)"?|\d++')


def mask_line(line: str) -> str:
    lines = pl.DataFrame({**dict.fromkeys(COLUMNS), "text": line})
    return masked_lines(lines, among=may_hold_a_secret(lines["text"])).get(0, line)


def may_hold_a_secret(texts: pl.Series) -> pl.Series:
    """Whether any rule would be tried on each line. It may lack its time and level."""
    searched = texts.str.replace_all(_PUBLIC, "")
    return reduce(or_, (contains(searched, cue) for cue in _CUES), looks.may_be_made_up(searched)).fill_null(False)


def masked_lines(lines: pl.DataFrame, among: pl.Series) -> dict[int, str]:
    """The `text` of each row that masking changes, in order. Masking twice changes nothing more."""
    rows = among.arg_true()
    if rows.is_empty():
        return {}
    suspects = pl.DataFrame({"row": rows, "text": lines["text"].gather(rows)})
    found: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for row, start, end, _ in chain(_aws_headers(suspects), _by_rules(suspects, Reader(lines))):
        found[row].append((start, end))
    order = sorted(found)
    written = zip(order, lines["text"].gather(order), strict=True)
    return {row: masked for row, line in written if (masked := _with_masks(line, found[row])) != line}


def _aws_headers(suspects: pl.DataFrame) -> Iterator[Span]:
    for row, line in suspects.filter(pl.col("text").str.contains(_AWS_HEADER)).iter_rows():
        yield Span(row, line.rindex(": ") + 2, len(line.rstrip()))


def _by_rules(suspects: pl.DataFrame, reader: Reader) -> Iterator[Span]:
    texts = suspects["text"].str.replace_all(f"{_AWS_HEADER}|{_PUBLIC}", "")
    has_entities, is_made_up = texts.str.contains(_ENTITIES), looks.may_be_made_up(texts)
    cues = (has_entities | (contains(texts, rule.cue) if rule.cue else is_made_up) for rule in _RULES)
    for row, *has_cues in zip(suspects["row"], *cues, strict=True):
        rules = list(compress(_RULES, has_cues))
        for line in reader.texts(row) if rules else ():
            # A span that is further below would be missed in a chunk that starts there, so it is never kept.
            yield from (span for span in _secrets_in(line, rules) if span.row <= row + BLOCK_LINES)


def _secrets_in(text: Text, rules: Sequence[Rule], depth: int = 0) -> Iterator[Span]:
    for rule in rules:
        yield from rule.find(text)
    if depth < _DEEPEST_ESCAPING:
        for inner in unescaped(text):
            yield from _secrets_in(inner, rules, depth + 1)


def _with_masks(line: str, spans: list[tuple[int, int]]) -> str:
    """Spans that touch become one mask."""
    spans = sorted(spans)
    record = _JSON_RECORD.search(line)
    masks = sorted(_within_json(line, record.start(), spans)) if record else ((*span, MASK) for span in spans)
    pieces: list[str] = []
    done = 0
    for start, end, mask in masks:
        if start > done or not pieces:
            pieces += [line[done:start], mask]
        done = max(done, end)
    return "".join([*pieces, line[done:]])


def _within_json(line: str, opening: int, spans: list[tuple[int, int]]) -> Iterator[tuple[int, int, str]]:
    """The masks for these spans, made to keep the line valid JSON.

    A mask ends where its string does, and never cuts an escape in two. A number becomes the string `"[masked]"`.
    """
    escapes = {
        at: escape.span() for escape in BACKSLASH.finditer(line) for at in range(escape.start() + 1, escape.end())
    }
    tokens = _JSON_VALUE.finditer(line, opening)
    token = next(tokens, None)
    for start, end in spans:
        while token and token.end() <= start:
            token = next(tokens, None)
        if start < opening:
            yield start, min(end, opening), MASK
        elif token and token["string"] is None:
            yield *token.span(), f'"{MASK}"'
        elif token:
            start = max(escapes[start][1] if start in escapes else start, token.start("string"))
            end = min(escapes[end][0] if end in escapes else end, token.end("string"))
            if start < end:
                yield start, end, MASK
