"""Secrets that show what they are by what stands right before them: in a header, a URL or a private key."""

import re
from collections.abc import Iterator

from pipeline.scan.secrets import values
from pipeline.scan.secrets.text import MASK, Rule, Span, Text

BARE = rf"""(?!["'])(?P<secret>{values.WORD.pattern})"""


def rule(cue: str | None, *patterns: str) -> Rule:
    """Each pattern points out its group `secret`."""

    def find(text: Text) -> Iterator[Span]:
        for pattern in patterns:
            for found in re.finditer(pattern, text.value):  # Compiled on first use: few logs need many of them.
                yield from values.secret(text, *found.span("secret"))

    return Rule(cue, find)


# `Authorization: Bearer 4f9a...`, but not `Bearer tokens` or `Basic auth`.
_SCHEMES = rule(
    "[Bb]earer |Basic ",
    r"\b(?:[Bb]earer|Basic(?! \w*_)) (?P<secret>(?=[\w.~+/-]*[0-9=]|\w[a-z]*+[A-Z]\w*[A-Z])[\w.~+/=-]{8,})",
)
# AWS quotes a value that it refuses: `Value 'abc' at 'password' failed to satisfy constraint`.
_REFUSED = rule(" failed to satisfy", r"Value '(?P<secret>.*?)' at '[\w.]*(?i:password|secret|token)\w*' failed")
# `terraform show -json` prints a whole plan or state on one line, sensitive values and all.
_SHOWN_AS_JSON = rule("terraform_version", r'\{"format_version":"[\d.]+","terraform_version":"[^"]+",(?P<secret>.+)')
# Ignition and cloud-init pass whole files this way, kubeconfigs among them.
_DATA_URLS = rule(";base64,", r"data:(?!image/)[\w/+.;=-]{0,100};base64,(?P<secret>[\w+/=%-]{16,})")
# `https://user:SECRET@host`, `https://TOKEN@host`, and MySQL's `user:SECRET@tcp(host)`. Not `host:443/mod@v1`.
_URLS = rule(
    r"""://[^ /"]+(?::[^ "]+)?@|@tcp\(|%3A%2F%2F[^ ]*%40|:\\+/""",
    r"""://[^\s/:@"']{0,200}+:(?!\d{1,5}/(?:[^\s"@]{0,300}@v?\d|[a-z0-9/._-]{0,300}@|(?:[a-z0-9]+/){2}))(?P<secret>[^\s"]{1,300})@""",
    r"""://(?P<secret>[\w-]{20,}+)@""",
    r"""(?<![\w-])[\w-]++:(?P<secret>[^\s"]{1,200})@tcp\(""",
)
# `?sig=SECRET`, `&code=SECRET`, and `Pwd=SECRET` in a connection string, but not the shell's `PWD=/home`.
_QUERIES = rule(
    r"(?i-u:(?:signature|sig|pwd|(?:[?&;]|u0026|%3F|%26)(?:key|code))(?:=|%3D))",
    r"(?i)(?:signature|[?&;](?:sig|key))=(?P<secret>[\w%+/=.~-]++)",
    r"[?&]code=(?P<secret>(?=[A-Za-z%+/=_-]{0,60}\d)[\w%+/=.~-]{16,}+)",
    r"(?i)(?<![\w-])pwd=(?![/\\]|[A-Z]:)" + BARE,
)

_KEY_OPENING = re.compile(r'-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?P<secret>(?:[^"-]++|-(?!----))*+)')
_KEY_LINE = re.compile(rf"""(?<![^\s"'|>])(?P<secret>[A-Za-z0-9+/=]++|{re.escape(MASK)})(?:\\n)?["', |]*+$""")
_FULL_KEY_LINE = 20
_LONGEST_GAP = 10


def _private_keys(text: Text) -> Iterator[Span]:
    for opening in _KEY_OPENING.finditer(text.value):
        if len(opening["secret"]) >= _FULL_KEY_LINE:
            yield text.span(*opening.span("secret"))
        if not text.value.startswith("-----END", opening.end()) and not _KEY_OPENING.search(text.value, opening.end()):
            yield from _key_lines(text)


def _key_lines(text: Text) -> Iterator[Span]:
    """Other output may interleave with a key's lines, so only what looks like base64 goes."""
    gap, lead = 0, None
    for line in text.after():
        body, end, _ = line.value.partition("-----END")
        gap += 1
        if found := _KEY_LINE.search(body):
            # The last line is shorter than the others, and has the same text in front, its time aside.
            own_lead = re.sub(r"\d", "", body[: found.start()])
            if len(found["secret"]) >= _FULL_KEY_LINE or found["secret"] == MASK or own_lead == lead:
                yield line.span(*found.span("secret"))
                gap, lead = 0, own_lead
        if end or gap > _LONGEST_GAP:
            return


RULES = (_SCHEMES, _REFUSED, _SHOWN_AS_JSON, _DATA_URLS, _URLS, _QUERIES, Rule("PRIVATE.KEY", _private_keys))
