"""Where a single value ends, and whether it is a value at all."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pipeline.scan.secrets.looks import is_plain
from pipeline.scan.secrets.text import FIELDS, MASK, Span, Text, end_of

# A string, or the rest of the line if it is cut.
STRING = rf"""(?P<quote>["'])(?P<secret>(?:(?!(?P=quote)|{FIELDS})(?:[^"'\\ :]++|\\.?|.))*+)(?P=quote)?"""

# A bare value ends where the string around it does, and at an escape, behind which it is read again.
_PLAIN = r"""(?!\\{1,32}+(?:[nrt"]|u00(?:26|3c))|["'](?:[\s,:}\])]|$)|</|&(?:quot|lt|#34);)"""
WORD = re.compile(rf"(?:{_PLAIN}(?:[\w+/=]++|\S))++")
IN_FORM = re.compile(rf"(?:{_PLAIN}(?!&(?:amp;)?[\w.-]{{1,200}}=|;[A-Za-z][\w ]{{0,40}}=)(?:[\w+/=]++|\S))++")
# To the end of the line, as in a header. `| |` ends a row of a gist's page.
REST = re.compile(rf"(?:{_PLAIN}(?!{FIELDS}| \| \|)(?:[\w+/=]++|.))++")
NUMBER = re.compile(r"\d++(?=[,}\s]|$)")
_LESS_PUNCTUATION = re.compile(rf"(?:.*{re.escape(MASK)})?(?:.*[^,;)\]}}\s])?", re.DOTALL)

# An Authorization header that the AWS provider has masked itself.
SIGNED_BY_AWS = r"AWS4-HMAC-SHA256 Credential=[A-Z]{4}\*[^ ]*, SignedHeaders=[^ ]*, Signature=\*+"
_PLACEHOLDER = re.compile(
    r"(?i:null|nil|<nil>|true|false|none|<computed>|<?sensitive>?|[\[<]?redacted[\]>]?)|\*+|\$\{[^}]*\}?|[{\[(]*"
    rf"|\((?:known|sensitive|write-only|ephemeral)\b.{{0,40}}|{SIGNED_BY_AWS}|A[KS]IA\*{{12}}\S*"
    # Where a secret is kept: in a variable, a file or a secret store.
    r"|\$[A-Z_][A-Z0-9_]+|\$\(.*|\$?\{\{.*|%[A-Z_]+%|(?:~|\.{0,2})/[a-z._-]{2,}(?:/[\w.-]+)*(?:/[\w.-]+|\.[a-z]+)"
    r"|arn:aws[\w:/+=.@*-]+|@Microsoft\.KeyVault\(.*|projects/[\w-]+/[\w/-]+|sha256:[0-9a-f]{64}"
)
# Unquoted, these are code: a reference, a function's call, a pointer.
_CODE = re.compile(
    r"(?:var|local|data|module|each)\.[\w.\[\]-]+|[a-z0-9]+_[a-z0-9_]+\.[\w-]+\.[a-z_]+|<<-?\w+|\(\*[\w.]+\)\(\w+"
    r"|(?:file|json|base64|sensitive|lookup|template|join|format|try|coalesce|tostring)[a-z0-9]*\(.*"
)


class Found(NamedTuple):
    spans: Iterable[Span]
    end: int  # Of the value, in the line where it starts.


def secret(text: Text, start: int, end: int) -> Iterator[Span]:
    """These characters, unless they only stand for a value."""
    if not _PLACEHOLDER.fullmatch(text.value, start, end):
        yield text.span(start, end)._replace(is_plain=end - start < 200 and is_plain(text.value[start:end]))


def bare(text: Text, at: int, extent: re.Pattern[str]) -> Found:
    """An unquoted value, less the punctuation of what it stands in."""
    end = end_of(extent, text.value, at)
    stop = at + end_of(_LESS_PUNCTUATION, text.value[at:end], 0)
    return Found(() if _CODE.fullmatch(text.value, at, stop) else secret(text, at, stop), end)
