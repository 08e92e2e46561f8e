"""The value under a sensitive name, in any syntax. In a sentence, what follows such a word may be an error's cause."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from pipeline.scan.secrets import looks, structures, values
from pipeline.scan.secrets.escapes import outermost
from pipeline.scan.secrets.names import MEMBER, RANDOM_SECRET_WORDS, SECRET_WORDS, Holds, describes, what_it_holds
from pipeline.scan.secrets.text import Rule, Span, Text, end_of
from pipeline.scan.secrets.values import Found

_NEAR = 300  # How many characters around a name can bear on it.
_NAME = re.compile(r"(?<![\w.-])[\w.-]{3,300}+(?![\w.+/(-])")
# Not before an empty field, or the quote that closes the string which the name is in.
_SEPARATOR = re.compile(
    r"""(?!= [\w.@-]{1,80}=)["']?\]?[ \t]*+(?P<sign>:=|=>|=(?!=)|:(?!:|//)|(?<= )is(?= "))[ \t]*+"""
    r"""(?!"(?:,"|[}\]]*+$| [\w.@]{1,60}=))"""
)
_TAG_START, _TAG_END = re.compile(r"<(?:\w+:)?$"), re.compile(r'(?: [\w:]{1,30}="[^"]{0,200}"){0,3}>')
# What a plan had, and what there is now: `.password: was null, but now cty.StringVal("...")`.
_COMPARISON = re.compile(
    r'(?:planned value|was|value) (?:cty\.|null)(?:"(?:[^"\\]++|\\.)*+"?|(?!- \.|: (?:planned|was|value) )[^"\\])*+'
)
_CTY_STRING = re.compile(rf"cty\.StringVal\({values.STRING}")
# At least 16 characters that look generated: mixed case with a digit, base64, a UUID or a long id. No path.
_RANDOM = re.compile(
    r"""\[?["']?(?=[\w+/=~.-]{16})(?![\w-]{1,60}/[a-z-]{1,60}/)(?:(?=[\w+/=~.-]{0,60}\d)(?=[\w+/=~.-]{0,60}[A-Z])"""
    r"|[A-Za-z+/]{32}|[0-9a-f]{8}-[0-9a-f]{4}-|[a-z_-]{0,12}(?=[a-z]{0,19}\d)[a-z0-9]{20})"
)

# What tells a key before a colon from an address, and from a word of a sentence.
_ADDRESS = re.compile(r"(?:^|\.)(?:[a-z0-9]+_\w+|var|local|output|module|provider)\.[A-Za-z_]")
_LINE_START = re.compile(r"[ \t]*(?:[|>*+~-] +)*")
_FIELD_STARTS = ("{", "[", "(", ", ", "  ", "\t", '"', "'")
_PASSWORD = re.compile(r"(?i)pass|pwd")
_HEADER = re.compile(r"(?i)authorization|cookie|^x-.*auth")
_TROUBLE = re.compile(r"(?i)error|fail|cannot|unable|could not|invalid|err:")
_COMPLAINT = re.compile(
    r"(?i)(?:must|is|required|cannot|invalid|should|(?:un)?expected|conflicts|not?|missing|error|password) "
)
# More words, the code of an error, or a field.
_SENTENCE = re.compile(r"[A-Za-z][a-z]{0,30} [a-z]|\S{1,200}:(?:\s|$)|[\w.@-]{1,80}=[^=\s]")
# Letters and digits, but no `401Unauthorized`.
_MADE_UP = re.compile(r"(?!\d{3}[A-Z][a-z]{3})(?=\S{0,99}\d)(?=\S{0,99}[A-Za-z])\S{6}")
# With no sign, as in `.netrc`, `aws configure set` and a sentence: `password is generated for root@localhost: ...`.
_TOLD = re.compile(
    r"""(?:(?: [a-z][a-z@.'-]{0,30}){1,5}:| is| to)? ++["'`]?"""
    r"""(?P<secret>(?![(\[]|HTTP/|[\w.]+=\w)[^\s"'`\\]{6,}?)[.,]?(?![^\s"'`\\])"""
)
# The next argument: `define('DB_PASSWORD', '...')`, `"--password" "..."`.
_NEXT_ARGUMENT = re.compile(r"""["'],? ?(?=["'][^-])""")
# A plan shows these as a hash.
_HASHED = re.compile(r'(?:user_data|checksum/[\w-]+)"? *[=:] +"?(?:[0-9a-f]{40}|[0-9a-f]{64})\b')

# `{"name": "DB_PASSWORD", "value": "..."}`, and the same in HCL, YAML, XML and a form.
_NAMING = re.compile(r"""(?i)(?:name|key|"type)["']?(?:[ \t]*[:=][ \t]*["']?|>)[\w./:-]*$""")
_VALUE_FIELD = re.compile(
    r"""(?i)[<"]?(?<![a-z])(?:parameter|header|string|secure)?_?value(?:["']?[ \t]*[:=][ \t]*|>)"""
)
_NO_BRACE = re.compile(r"[^{}]*")


def _find(text: Text) -> Iterator[Span]:
    done = 0
    for name in _NAME.finditer(outermost(text)):
        if (holds := what_it_holds(name[0])) is not Holds.NOTHING and name.start() >= done:
            spans, done = _under(text, name[0], *name.span()) or ((), done)
            yield from (span for span in spans if holds is Holds.SECRET or not span.is_plain)


def _under(text: Text, name: str, start: int, end: int) -> Found | None:
    """The secrets under the name between `start` and `end`."""
    value, is_certain = text.value, what_it_holds(name) is not Holds.RANDOM_SECRET
    before = value[max(start - _NEAR, min(text.start, start)) : start]
    if _TAG_START.search(before[-20:]) and (tag := _TAG_END.match(value, end)):
        sign, at = ">", tag.end()
    elif name.startswith("-") and value.startswith(" ", end) and not value.startswith("-", end + 1):
        sign, at = "=", end + 1
    elif separator := _SEPARATOR.match(value, end):
        sign, at = separator["sign"], separator.end()
    elif (name[0] == "-" or re.search(r"""\( ?["']$""", before)) and (gap := _NEXT_ARGUMENT.match(value, end)):
        sign, at = "=", gap.end()
    elif value.startswith("::", end) and before.endswith("name="):  # A workflow's `::set-output`.
        sign, at = "=", end + 2
    elif is_certain and _NAMING.search(before[-80:]):
        return _beside(text, start, end)
    else:
        return _told(text, name, end)

    if _HASHED.search(value, max(start - len("checksum/"), 0), at + 70):
        return None
    if not (is_certain or _RANDOM.match(value, at)) or (sign == "=>" and _ADDRESS.search(name)):
        return None
    if sign == ">":
        return None if value.startswith(" ", at) else structures.element(text, at, describes)
    if sign == ":":
        return None if start < text.start <= at else _after_colon(text, name, before, at)  # A writer's name.
    return _assigned(text, at, may_be_a_form=not name.isupper() or before.endswith(("&", "?", ";")))


def _told(text: Text, name: str, end: int) -> Found | None:
    """With only words or spaces behind the name, it takes a value that no sentence would go on with."""
    if _ADDRESS.search(name) or not (told := _TOLD.match(text.value, end)):
        return None
    word, is_certain = told["secret"], what_it_holds(name) is not Holds.RANDOM_SECRET
    is_in_table = text.value.startswith("  ", end) and _RANDOM.match(word)
    is_made_up = looks.is_generated(word) or (_PASSWORD.search(name) and _MADE_UP.match(word))
    is_secret = is_in_table or (is_certain and is_made_up)
    return Found(values.secret(text, *told.span("secret")), told.end()) if is_secret else None


def _assigned(text: Text, at: int, may_be_a_form: bool) -> Found:
    if at == len(text.value):  # hclog puts a value with line breaks on the lines below, behind bars.
        barred = takewhile(lambda line: line.value[: line.start].rstrip().endswith("|"), text.below())
        return Found(structures.whole_lines(barred), at)
    word = values.IN_FORM if may_be_a_form else values.WORD
    return structures.delimited(text, at, describes) or values.bare(text, at, word)


def _after_colon(text: Text, name: str, before: str, at: int) -> Found | None:
    """A colon follows a key in JSON, YAML, a header and Go's dumps, but also an address and a word of a sentence."""
    value = text.value
    starts_line, is_tight = _LINE_START.fullmatch(before), value[at - 1] == ":"
    is_field = starts_line or before.endswith(_FIELD_STARTS) or (is_tight and before.endswith(" "))
    is_password, is_address = _PASSWORD.search(name), _ADDRESS.search(name)
    is_cause = not (is_field or is_password or _RANDOM.match(value, at)) and _TROUBLE.search(before)

    if at == len(value):
        return Found(structures.yaml_mapping(text, describes), at) if starts_line and not is_address else None
    if comparison := _COMPARISON.match(value, at):
        strings = _CTY_STRING.finditer(value, at, comparison.end())
        return Found([span for found in strings for span in values.secret(text, *found.span("secret"))], at)
    if is_cause and name.isalpha() and name[1:].islower():  # `retrieving secret: "db" not found`
        return None
    if found := structures.delimited(text, at, describes):
        return found
    if is_address or _COMPLAINT.match(value, at) or is_cause or not (is_field or before.endswith(" ")):
        return None
    if value[max(at - 3, 0) : at].rstrip().endswith(('":', "':")):
        return values.bare(text, at, values.NUMBER)
    is_first = starts_line or before.endswith(('"', "'"))
    if (is_first or not is_tight) if _HEADER.search(name) else (is_first and is_password and not is_tight):
        return values.bare(text, at, values.REST)
    is_secret = (is_field or _MADE_UP.match(value, at)) and not _SENTENCE.match(value, at)
    return values.bare(text, at, values.WORD) if is_secret else None


def _beside(text: Text, start: int, end: int) -> Found | None:
    """The name is itself a value, and the secret is the `value` of the same object, before or after it."""
    value = text.value
    opening = start - end_of(_NO_BRACE, value[max(start - 10 * _NEAR, 0) : start][::-1], 0)
    closing = end + end_of(_NO_BRACE, value[end : end + _NEAR], 0)
    fields = [(text, _VALUE_FIELD.search(value, end, closing))]
    if value.endswith("{", 0, opening):
        fields.append((text, _VALUE_FIELD.search(value, opening, start)))
    if closing == len(value):
        siblings = takewhile(lambda line: line.indent >= text.indent, islice(text.below(), 3))
        fields += [(line, _VALUE_FIELD.match(line.value, line.start + line.indent)) for line in siblings]
    for line, field in fields:
        if field:
            at, is_element = field.end(), field[0].endswith(">")
            found = structures.element(line, at, describes) if is_element else _assigned(line, at, may_be_a_form=True)
            return found if line is text else Found(found.spans, end)
    return None


# Polars sees a line as it is written, so what stands around a sign may be escaped to any depth, and coloured.
_GAP = r"""(?:["'\\\] \t]|u002[27]|%22|(?:\x1b|u001b)\[[0-9;]*m)*"""
_SIGN = rf"{_GAP}(?:[:=>]|u003[de]|%3[ade]|is [\\\x22])"
_CUES = (
    rf"(?:(?:{SECRET_WORDS})[\w-]*{MEMBER}|(?-i:_KEY))(?:{_SIGN}| xmlns)",
    rf"(?:{RANDOM_SECRET_WORDS}){_SIGN}{_GAP}\[?{_GAP}[\w+/=~.-]{{6}}",
    r"pass(?:word)?(?: is| to| for|\\*['\x22],)? ",  # For a value with no sign before it.
    r"(?:secret|token|key)(?:_id)?(?:  |\\*['\x22],? \\*['\x22])",
    rf"(?:[ \x22]-|(?:name|key|\x22type){_SIGN}{_GAP})[\w./:-]*(?:{SECRET_WORDS}|[_-](?:key|auth|sas))",
)
CUE = f"(?i-u:{'|'.join(_CUES)})"
RULE = Rule(CUE, _find)
