"""Finds where a single value ends, and tells a real value from a placeholder such as `(sensitive value)`."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pipeline.scan.secrets.looks import is_plain
from pipeline.scan.secrets.text import FIELDS, MASK, Span, Text, end_of

# A string, or the rest of the line if it is cut.
STRING = rf"""(?P<quote>["'])(?P<secret>(?:(?!(?P=quote)|{FIELDS})(?:[^"'\\ :]++|\\.?|.))*+)(?P=quote)?"""

# An unquoted value ends at the closing quote or tag of whatever it is in. It also ends at an escape such as `\n`: the
# text is searched again once that is undone.
_NOT_AT_VALUE_END = r"""(?!\\{1,32}+(?:[nrt"]|u00(?:26|3c))|["'](?:[\s,:}\])]|$)|</|&(?:quot|lt|#34);)"""
WORD = re.compile(rf"(?:{_NOT_AT_VALUE_END}(?:[\w+/=]++|\S))++")  # Up to the next space.
# The same, but it also ends at the next field: `hunter2&user=a`, `hunter2;User Id=a`.
IN_FORM = re.compile(
    rf"(?:{_NOT_AT_VALUE_END}(?!&(?:amp;)?[\w.-]{{1,200}}=|;[A-Za-z][\w ]{{0,40}}=)(?:[\w+/=]++|\S))++"
)
# To the end of the line, as in a header. `| |` ends a row of a gist's page.
REST = re.compile(rf"(?:{_NOT_AT_VALUE_END}(?!{FIELDS}| \| \|)(?:[\w+/=]++|.))++")
NUMBER = re.compile(r"\d++(?=[,}\s]|$)")
_WITHOUT_END_PUNCTUATION = re.compile(rf"(?:.*{re.escape(MASK)})?(?:.*[^,;)\]}}\s])?", re.DOTALL)

# An Authorization header that the AWS provider has masked itself.
SIGNED_BY_AWS = r"AWS4-HMAC-SHA256 Credential=[A-Z]{4}\*[^ ]*, SignedHeaders=[^ ]*, Signature=\*+"
_PLACEHOLDER = re.compile(
    r"(?i:null|nil|<nil>|true|false|none|<computed>|<?sensitive>?|[\[<]?redacted[\]>]?)|\*+|\$\{[^}]*\}?|[{\[(]*"
    rf"|\((?:known|sensitive|write-only|ephemeral)\b.{{0,40}}|{SIGNED_BY_AWS}|A[KS]IA\*{{12}}\S*"
    # References to a secret that is kept elsewhere: `$DB_PASSWORD`, `${{ secrets.DB }}`, `~/.ssh/acme.pem`, an ARN.
    r"|\$[A-Z_][A-Z0-9_]+|\$\(.*|\$?\{\{.*|%[A-Z_]+%|(?:~|\.{0,2})/[a-z._-]{2,}(?:/[\w.-]+)*(?:/[\w.-]+|\.[a-z]+)"
    r"|arn:aws[\w:/+=.@*-]+|@Microsoft\.KeyVault\(.*|projects/[\w-]+/[\w/-]+|sha256:[0-9a-f]{64}"
)
# Without quotes these are code, and no value: `var.password`, `acme_db.a.password`, `file("key")`, `(*string)(0xc0`.
_CODE = re.compile(
    r"(?:var|local|data|module|each)\.[\w.\[\]-]+|[a-z0-9]+_[a-z0-9_]+\.[\w-]+\.[a-z_]+|<<-?\w+|\(\*[\w.]+\)\(\w+"
    r"|(?:file|json|base64|sensitive|lookup|template|join|format|try|coalesce|tostring)[a-z0-9]*\(.*"
)


class ValueSecrets(NamedTuple):
    """The spans to mask in one value, and where the search for the next value goes on."""

    spans: Iterable[Span]
    end: int  # Of the value, in the line where it starts.


def secret(text: Text, start: int, end: int) -> Iterator[Span]:
    """The span from `start` to `end`, or nothing if it holds only a placeholder."""
    if not _PLACEHOLDER.fullmatch(text.value, start, end):
        yield text.span(start, end)._replace(is_plain=end - start < 200 and is_plain(text.value[start:end]))


def bare(text: Text, at: int, extent: re.Pattern[str]) -> ValueSecrets:
    """The unquoted value that `extent` matches at `at`, without closing punctuation: `hunter2` of `hunter2),`."""
    end = end_of(extent, text.value, at)
    stop = at + end_of(_WITHOUT_END_PUNCTUATION, text.value[at:end], 0)
    return ValueSecrets(() if _CODE.fullmatch(text.value, at, stop) else secret(text, at, stop), end)
