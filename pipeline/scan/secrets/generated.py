"""A value that looks generated is a secret, unless where it stands shows that it is an id.

    + activation_code  = "mFJgGP0KkAKfMRPATvLm"                     under any name, but for one of an id or a hash
    acme_vm.a (remote-exec): mFJgGP0KkAKfMRPATvLm                   with no name, in a plan, a command or its output
    https://events.example.com/integration/mFJgGP0KkAKfMRPATvLm     in a URL's path, but not as `/zones/ID`

In a sentence, such as an error's, one with no name stays: it is nearly always the id of what failed.
"""

import re
from collections.abc import Iterator

from pipeline.grammar.caching import remembered
from pipeline.scan.secrets import looks
from pipeline.scan.secrets.names import holds_an_id
from pipeline.scan.secrets.text import Rule, Span, Text

_NEAR = 200  # How many characters before a value can bear on it.
# Up to a space, a quote or a bracket. An escape ends it too, and is no part of the next.
_WORD = re.compile(r"""\\u[0-9a-f]{4}|\\.|%[23][0-9A-F]|(?P<word>(?:(?!%[23][0-9A-F])[^\s"'`\\<>()\[\]{},;|]){8,}+)""")
_QUOTED = re.compile(r'(?<==)[ ]"(?P<word>[^\s"\\]{8,64}+)"|-> "(?P<new>[^\s"\\]{8,64}+)"')
_TOKEN = re.compile(r"[\w+/-]{12,}+={0,2}(?!\w)")
_SEGMENT = re.compile(r"(?<=[/:=@])[\w-]{16,}+")
_URL = re.compile(r"(?P<host>://[^/]++)[^?#]*+")

# What shows values, and no sentences: a provisioner, a command line, and the indented lines of a plan.
_COMMAND = re.compile(
    r"\((?:local|remote)-exec\): |CLI (?:command )?args: |[Rr]unning command|\[command\]|\[group\]Run "
    r"|^(?=.*(?: --[a-z]{2}| -[a-z] |': exit status))"
)
_SHOWS_VALUES = re.compile(r' {4}| +"|[ \t]*[$+~❯>-]+ ')
_PEM_LINE = re.compile(r"[ \t+~-]*[\w+/]{64}")  # Of a certificate. A private key has a rule of its own.
# `name = "`, `"name":"`, `<Name>`, `--name `, `sha256:`, and the same before the second half of a diff or a list.
_NAME = re.compile(
    r"""(?:(?P<name>[A-Za-z][\w.-]*+(?: ID)?)[\\"']*+ *+(?:[:=]|=>|:=|>)|(?<![\w-])(?P<flag>--[a-z-]++) )"""
    r"""[ \[(\\"']*+(?:[^\s"]*+\\*+" *+(?:[-=]>|,) *+\\*+")*+$"""
)
_KNOWN_KIND = re.compile(
    r"[acu]rn:|ocid1\.|projects/|id=|(?:run|ws|prj|pol|plan|apply|sv|cv)-\w{16}\b"  # An id
    r"|(?i:h1|zh|sha-?\d+|md5)[:-]"  # A hash
    r"|AAAA[BCE][23]|MIGfMA0|MII[BC]IjAN|MFkwEw"  # A public key
    r"|[.~]*/[a-z._-]{2,}/|.*\.terragrunt-cache|.*\.go:\d|0x"  # A file, or a stack frame
)
_BEFORE_AN_ID = re.compile(r"""(?i)(?:\b(?:id|sha\d*|commit|digest|hash|revision|version):? |[@\[(]\\*"?)$""")
_HOST_OR_FILE = re.compile(r"(?:\.[a-z][a-z0-9-]*)+(?![\w+=])")
_HASH = re.compile(r"(?:[\w-]*[/_+-])?(?:[0-9a-f]{40}|[0-9a-f]{64}|[0-9A-F]{40})")
# In a URL, what follows one of these is the id of a thing in a collection.
_COLLECTION = re.compile(
    r"(?i)/(?![\w-]*(?:hook|token|key|trigger|service|alert)s/)(?:[\w-]+s|id|commit|blob|raw|tree)/$"
    r"|/(?:secrets|keys|certificates)/[\w-]+/$"  # A version, in Key Vault.
)


def _find(text: Text) -> Iterator[Span]:
    value = text.value
    if "-----BEGIN CERTIFICATE" in value or "PUBLIC KEY-----" in value:
        return
    words = [word for word in _WORD.finditer(value, text.start) if word["word"] and _may_hold_one(word[0])]
    command = _COMMAND.search(value) if words else None
    shows_values = bool(_SHOWS_VALUES.match(value, text.start)) and not _PEM_LINE.fullmatch(value, text.start)
    for word in words:
        may_be_bare = shows_values or bool(command and command.end() <= word.start())
        if url := _URL.search(value, *word.span()):
            yield from _in_path(text, url)
        elif looks.is_password(password := _last_value(word[0])):
            start = value.rindex(password, *word.span())
            if _is_no_id(value, start, password, may_be_bare):
                yield text.span(start, start + len(password))
        else:
            yield from _in_word(text, word, may_be_bare)
    for quoted in _QUOTED.finditer(value, text.start) if shows_values else ():
        start, end = quoted.span(quoted.lastgroup or 0)
        if looks.is_password(value[start:end]) and _is_no_id(value, start, value[start:end], may_be_bare=True):
            yield text.span(start, end)


@remembered
def _may_hold_one(word: str) -> bool:
    """What the word shows by itself. Nearly all are plain, and the same ones come again and again."""
    if _KNOWN_KIND.match(word):
        return False
    return "://" in word or looks.is_password(_last_value(word)) or any(map(looks.is_generated, _TOKEN.findall(word)))


def _last_value(word: str) -> str:
    """`Summer2024!` in `--set=password=Summer2024!.`"""
    return word.rpartition("=")[2].rstrip(".:")


def _in_word(text: Text, word: re.Match[str], may_be_bare: bool) -> Iterator[Span]:
    value = text.value
    for token in _TOKEN.finditer(value, *word.span()):
        if looks.is_generated(token[0]) and not _HOST_OR_FILE.match(value, token.end()):
            # In `name=value` the value starts behind the sign. In `first:second` both halves are of one value.
            start = value.rfind("=", word.start(), token.start()) + 1 or word.start()
            is_known = _KNOWN_KIND.match(value, start) or value.endswith(("sha256:", "sha1:"), 0, token.start())
            start = start if _name(value, start) else token.start()
            if not is_known and _is_no_id(value, start, token[0], may_be_bare):
                yield text.span(*token.span())


def _name(value: str, start: int) -> str | None:
    named = _NAME.search(value, max(start - _NEAR, 0), start)
    return named and (named["name"] or named["flag"])


def _is_no_id(value: str, start: int, token: str, may_be_bare: bool) -> bool:
    name = _name(value, start)
    if _HASH.fullmatch(token):  # As long as a SHA-1 or a SHA-256. Only a variable is likelier to hold a key.
        return name is not None and (name.isupper() or name == "value") and not holds_an_id(name)
    if name and name.lower() not in ("error", "warning", "panic"):
        return not holds_an_id(name)
    return may_be_bare and not _BEFORE_AN_ID.search(value, max(start - 20, 0), start)


def _in_path(text: Text, url: re.Match[str]) -> Iterator[Span]:
    for segment in _SEGMENT.finditer(text.value, url.end("host"), url.end()):
        is_id = _COLLECTION.search(text.value, url.end("host"), segment.start()) or "gist." in url["host"]
        if looks.is_generated(segment[0]) and not is_id and not _HASH.fullmatch(segment[0]):
            yield text.span(*segment.span())


RULE = Rule(None, _find)
