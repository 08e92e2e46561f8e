"""Finds values that look generated. Such a value is a secret, unless the text around it shows that it is an id.

    + activation_code  = "xXfAkE0kEy1fAkE2kEy3"                     under any name, except that of an id or a hash
    acme_vm.a (remote-exec): xXfAkE0kEy1fAkE2kEy3                   with no name, in a plan, a command or its output
    https://events.example.com/integration/xXfAkE0kEy1fAkE2kEy3     in a URL's path, but not as `/zones/ID`

A value with no name in a sentence, such as an error's, is kept: it is nearly always the id of what failed.
"""

import re
from collections.abc import Iterator

from pipeline.grammar.caching import remembered
from pipeline.scan.secrets import looks
from pipeline.scan.secrets.names import holds_an_id
from pipeline.scan.secrets.text import Rule, Span, Text

_MAX_CHARS_BEFORE = 200  # How far before a value its name is looked for.
# Eight or more characters up to a space, a quote or a bracket. Escapes such as `\n` and `%22` also separate words.
_WORD = re.compile(r"""\\u[0-9a-f]{4}|\\.|%[23][0-9A-F]|(?P<word>(?:(?!%[23][0-9A-F])[^\s"'`\\<>()\[\]{},;|]){8,}+)""")
# A whole quoted value in a plan, since brackets would split a password into several words: `= "Fakeword2!(x)"`.
_QUOTED = re.compile(r'(?<==)[ ]"(?P<word>[^\s"\\]{8,64}+)"|-> "(?P<new>[^\s"\\]{8,64}+)"')
_TOKEN = re.compile(r"[\w+/-]{12,}+={0,2}(?!\w)")
_SEGMENT = re.compile(r"(?<=[/:=@])[\w-]{16,}+")
_URL = re.compile(r"(?P<host>://[^/]++)[^?#]*+")

# Lines that show values and not sentences, so that a value needs no name: a provisioner's output or a command line, and
# (_SHOWS_VALUES) a line that is indented as in a plan, or starts with a diff's sign or a prompt.
_COMMAND = re.compile(
    r"\((?:local|remote)-exec\): |CLI (?:command )?args: |[Rr]unning command|\[command\]|\[group\]Run "
    r"|^(?=.*(?: --[a-z]{2}| -[a-z] |': exit status))"
)
_SHOWS_VALUES = re.compile(r' {4}| +"|[ \t]*[$+~❯>-]+ ')
_PEM_LINE = re.compile(r"[ \t+~-]*[\w+/]{64}")  # Of a certificate. A private key has a rule of its own.
# The name before a value: `name = "`, `"name":"`, `<Name>`, `--name `, `sha256:`. Earlier values may lie between, as in
# `name = "old" -> "` and `name = ["first", "`.
_NAME = re.compile(
    r"""(?:(?P<name>[A-Za-z][\w.-]*+(?: ID)?)[\\"']*+ *+(?:[:=]|=>|:=|>)|(?<![\w-])(?P<flag>--[a-z-]++) )"""
    r"""[ \[(\\"']*+(?:[^\s"]*+\\*+" *+(?:[-=]>|,) *+\\*+")*+$"""
)
_KNOWN_NOT_SECRET = re.compile(
    r"[acu]rn:|ocid1\.|projects/|id=|(?:run|ws|prj|pol|plan|apply|sv|cv)-\w{16}\b"  # An id
    r"|(?i:h1|zh|sha-?\d+|md5)[:-]"  # A hash
    r"|AAAA[BCE][23]|MIGfMA0|MII[BC]IjAN|MFkwEw"  # A public key
    r"|[.~]*/[a-z._-]{2,}/|.*\.terragrunt-cache|.*\.go:\d|0x"  # A file, or a stack frame
)
# What precedes an id that has no name: `commit `, `digest: `, `acme/app@`, `acme_vm.a["`.
_BEFORE_AN_ID = re.compile(r"""(?i)(?:\b(?:id|sha\d*|commit|digest|hash|revision|version):? |[@\[(]\\*"?)$""")
# What follows a function's name in a stack trace. A name such as `ruleAPIToTF` may look generated.
_ARGUMENTS_OF_A_FRAME = re.compile(r"\((?:\{*0x[0-9a-f]|\.\.\.\)|\*\w+\)\.)|\(\)$| in goroutine \d")
_HOST_OR_FILE = re.compile(r"(?:\.[a-z][a-z0-9-]*)+(?![\w+=])")  # The rest of a name: `.example.com`, `.zip`
_HASH = re.compile(r"(?:[\w-]*[/_+-])?(?:[0-9a-f]{40}|[0-9a-f]{64}|[0-9A-F]{40})")
# In a URL, an id follows a plural such as `/zones/`. What follows `/webhooks/` or `/tokens/` may be a secret, though.
_COLLECTION = re.compile(
    r"(?i)/(?![\w-]*(?:hook|token|key|trigger|service|alert)s/)(?:[\w-]+s|id|commit|blob|raw|tree)/$"
    r"|/(?:secrets|keys|certificates)/[\w-]+/$"  # A version, in Key Vault.
)


def _generated_values(text: Text) -> Iterator[Span]:
    value = text.value
    if "-----BEGIN CERTIFICATE" in value or "PUBLIC KEY-----" in value:
        return
    words = [word for word in _WORD.finditer(value, text.start) if word["word"] and _may_hold_a_secret(word[0])]
    command = _COMMAND.search(value) if words else None
    shows_values = bool(_SHOWS_VALUES.match(value, text.start)) and not _PEM_LINE.fullmatch(value, text.start)
    for word in words:
        if _ARGUMENTS_OF_A_FRAME.match(value, word.end()):
            continue
        may_lack_name = shows_values or bool(command and command.end() <= word.start())
        if url := _URL.search(value, *word.span()):
            yield from _in_path(text, url)
        elif looks.is_password(password := _last_value(word[0])):
            start = value.rindex(password, *word.span())
            if _is_not_an_id(value, start, password, may_lack_name):
                yield text.span(start, start + len(password))
        else:
            yield from _in_word(text, word, may_lack_name)
    for quoted in _QUOTED.finditer(value, text.start) if shows_values else ():
        start, end = quoted.span(quoted.lastgroup or 0)
        if looks.is_password(value[start:end]) and _is_not_an_id(value, start, value[start:end], may_lack_name=True):
            yield text.span(start, end)


@remembered
def _may_hold_a_secret(word: str) -> bool:
    """Judges the word without its surroundings, so that the answer can be cached. The same words recur all the time."""
    if _KNOWN_NOT_SECRET.match(word):
        return False
    return "://" in word or looks.is_password(_last_value(word)) or any(map(looks.is_generated, _TOKEN.findall(word)))


def _last_value(word: str) -> str:
    """`Summer2024!` in `--set=password=Summer2024!.`"""
    return word.rpartition("=")[2].rstrip(".:")


def _in_word(text: Text, word: re.Match[str], may_lack_name: bool) -> Iterator[Span]:
    value = text.value
    for token in _TOKEN.finditer(value, *word.span()):
        if looks.is_generated(token[0]) and not _HOST_OR_FILE.match(value, token.end()):
            # The value starts after the `=` of `name=value`. In `name=first:second`, both halves have that name.
            start = value.rfind("=", word.start(), token.start()) + 1 or word.start()
            is_known = _KNOWN_NOT_SECRET.match(value, start) or value.endswith(("sha256:", "sha1:"), 0, token.start())
            start = start if _name_before(value, start) else token.start()
            if not is_known and _is_not_an_id(value, start, token[0], may_lack_name):
                yield text.span(*token.span())


def _name_before(value: str, start: int) -> str | None:
    named = _NAME.search(value, max(start - _MAX_CHARS_BEFORE, 0), start)
    return named and (named["name"] or named["flag"])


def _is_not_an_id(value: str, start: int, token: str, may_lack_name: bool) -> bool:
    name = _name_before(value, start)
    # Hex digits as long as a SHA-1 or a SHA-256 are taken for a hash, unless the name is `value` or is in capitals.
    if _HASH.fullmatch(token):
        return name is not None and (name.isupper() or name == "value") and not holds_an_id(name)
    if name and name.lower() not in ("error", "warning", "panic"):
        return not holds_an_id(name)
    return may_lack_name and not _BEFORE_AN_ID.search(value, max(start - 20, 0), start)


def _in_path(text: Text, url: re.Match[str]) -> Iterator[Span]:
    for segment in _SEGMENT.finditer(text.value, url.end("host"), url.end()):
        is_id = _COLLECTION.search(text.value, url.end("host"), segment.start()) or "gist." in url["host"]
        if looks.is_generated(segment[0]) and not is_id and not _HASH.fullmatch(segment[0]):
            yield text.span(*segment.span())


RULE = Rule(None, _generated_values)
