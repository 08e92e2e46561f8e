"""Finds the value under a sensitive name, in any syntax.

    password = "hunter2"        "password": "hunter2"        <Password>hunter2</Password>        --password hunter2

The hard part is a sentence such as `Error fetching token: 401Unauthorized`, where the error's cause must be kept.
"""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from pipeline.scan.secrets import looks, structures, values
from pipeline.scan.secrets.escapes import outermost
from pipeline.scan.secrets.names import MEMBER, RANDOM_SECRET_WORDS, SECRET_WORDS, Holds, describes, what_it_holds
from pipeline.scan.secrets.text import Rule, Span, Text, end_of
from pipeline.scan.secrets.values import ValueSecrets

_CONTEXT_CHARS = 300  # How many characters around a name are looked at.
_NAME = re.compile(r"(?<![\w.-])[\w.-]{3,300}+(?![\w.+/(-])")
# The sign between a name and its value: `=`, `:`, `=>`, `:=`, or `is` before a quote. It does not count if the field is
# empty (`password= user=a`), or if the string that the name is in ends there (`{"prompt":"Password:"}`).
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

# The next patterns tell a key before a colon from an address (`acme_secret.db_password: Creating...`) and from a word
# in a sentence (`cannot read password: not found`).
_ADDRESS = re.compile(r"(?:^|\.)(?:[a-z0-9]+_\w+|var|local|output|module|provider)\.[A-Za-z_]")
_LINE_START = re.compile(r"[ \t]*(?:[|>*+~-] +)*")
_FIELD_STARTS = ("{", "[", "(", ", ", "  ", "\t", '"', "'")
_PASSWORD = re.compile(r"(?i)pass|pwd")
_HEADER = re.compile(r"(?i)authorization|cookie|^x-.*auth")
_FAILURE_WORDS = re.compile(r"(?i)error|fail|cannot|unable|could not|invalid|err:")
# `password: must be longer`, `token: is required`
_VALIDATION_MESSAGE = re.compile(
    r"(?i)(?:must|is|required|cannot|invalid|should|(?:un)?expected|conflicts|not?|missing|error|password) "
)
# After a colon, these are not values: more words (`access denied`), a code (`AccessDenied: `), a field (`a=b`).
_SENTENCE = re.compile(r"[A-Za-z][a-z]{0,30} [a-z]|\S{1,200}:(?:\s|$)|[\w.@-]{1,80}=[^=\s]")
# Six or more characters with both letters and digits, such as `hunter2`, but not a status such as `401Unauthorized`.
_LETTERS_AND_DIGITS = re.compile(r"(?!\d{3}[A-Z][a-z]{3})(?=\S{0,99}\d)(?=\S{0,99}[A-Za-z])\S{6}")
# A value with no sign right after its name: `password hunter2` in `.netrc`, `password for root@localhost: hunter2`.
_VALUE_AFTER_WORDS = re.compile(
    r"""(?:(?: [a-z][a-z@.'-]{0,30}){1,5}:| is| to)? ++["'`]?"""
    r"""(?P<secret>(?![(\[]|HTTP/|[\w.]+=\w)[^\s"'`\\]{6,}?)[.,]?(?![^\s"'`\\])"""
)
# The next argument: `define('DB_PASSWORD', '...')`, `"--password" "..."`.
_NEXT_ARGUMENT = re.compile(r"""["'],? ?(?=["'][^-])""")
# A plan shows `user_data` and Helm's `checksum/secret` as a hash, which is kept.
_HASHED = re.compile(r'(?:user_data|checksum/[\w-]+)"? *[=:] +"?(?:[0-9a-f]{40}|[0-9a-f]{64})\b')

# `{"name": "DB_PASSWORD", "value": "..."}`, and the same in HCL, YAML, XML and a form.
_NAME_FIELD = re.compile(r"""(?i)(?:name|key|"type)["']?(?:[ \t]*[:=][ \t]*["']?|>)[\w./:-]*$""")
_VALUE_FIELD = re.compile(
    r"""(?i)[<"]?(?<![a-z])(?:parameter|header|string|secure)?_?value(?:["']?[ \t]*[:=][ \t]*|>)"""
)
_NO_BRACE = re.compile(r"[^{}]*")


def _named_values(text: Text) -> Iterator[Span]:
    done = 0
    for name in _NAME.finditer(outermost(text)):
        if (holds := what_it_holds(name[0])) is not Holds.NOTHING and name.start() >= done:
            spans, done = _under_name(text, name[0], *name.span()) or ((), done)
            yield from (span for span in spans if holds is Holds.SECRET or not span.is_plain)


def _under_name(text: Text, name: str, start: int, end: int) -> ValueSecrets | None:
    """The secrets in the value of the name at `start:end`. What follows the name tells which syntax this is."""
    # A name such as `key` is not certain: it holds a secret only if its value looks generated.
    value, is_certain = text.value, what_it_holds(name) is not Holds.RANDOM_SECRET
    before = value[max(start - _CONTEXT_CHARS, min(text.start, start)) : start]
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
    elif is_certain and _NAME_FIELD.search(before[-80:]):
        return _in_sibling_field(text, start, end)
    else:
        return _after_words(text, name, end)

    if _HASHED.search(value, max(start - len("checksum/"), 0), at + 70):
        return None
    if not (is_certain or _RANDOM.match(value, at)) or (sign == "=>" and _ADDRESS.search(name)):
        return None
    if sign == ">":
        return None if value.startswith(" ", at) else structures.element(text, at, describes)
    if sign == ":":
        # A name before the message is the logger's, as in `provider.terraform-provider-secret: `, and has no value.
        return None if start < text.start <= at else _after_colon(text, name, before, at)
    # In a URL-encoded form, `password=a&user=b`, a value ends at `&`. In `PASSWORD=a&b` it does not.
    return _after_equals(text, at, may_be_a_form=not name.isupper() or before.endswith(("&", "?", ";")))


def _after_words(text: Text, name: str, end: int) -> ValueSecrets | None:
    """With no sign after the name, the next word may just continue a sentence. So it must look like a secret."""
    if _ADDRESS.search(name) or not (told := _VALUE_AFTER_WORDS.match(text.value, end)):
        return None
    word, is_certain = told["secret"], what_it_holds(name) is not Holds.RANDOM_SECRET
    is_in_table = text.value.startswith("  ", end) and _RANDOM.match(word)
    is_made_up = looks.is_generated(word) or (_PASSWORD.search(name) and _LETTERS_AND_DIGITS.match(word))
    is_secret = is_in_table or (is_certain and is_made_up)
    return ValueSecrets(values.secret(text, *told.span("secret")), told.end()) if is_secret else None


def _after_equals(text: Text, at: int, may_be_a_form: bool) -> ValueSecrets:
    if at == len(text.value):  # hclog puts a value with line breaks on the lines below, behind bars.
        barred = takewhile(lambda line: line.value[: line.start].rstrip().endswith("|"), text.below())
        return ValueSecrets(structures.whole_lines(barred), at)
    word = values.IN_FORM if may_be_a_form else values.WORD
    return structures.delimited(text, at, describes) or values.bare(text, at, word)


def _after_colon(text: Text, name: str, before: str, at: int) -> ValueSecrets | None:
    """The value after `name:`, if the name is a key, as in JSON, YAML, a header or a struct that Go printed.

    A colon also follows a resource's address, and each step of an error such as `Error: reading token: timeout`.
    """
    value = text.value
    starts_line, lacks_space = _LINE_START.fullmatch(before), value[at - 1] == ":"
    is_field = starts_line or before.endswith(_FIELD_STARTS) or (lacks_space and before.endswith(" "))
    is_password, is_address = _PASSWORD.search(name), _ADDRESS.search(name)
    is_error_cause = not (is_field or is_password or _RANDOM.match(value, at)) and _FAILURE_WORDS.search(before)

    if at == len(value):
        return ValueSecrets(structures.yaml_mapping(text, describes), at) if starts_line and not is_address else None
    if comparison := _COMPARISON.match(value, at):
        strings = _CTY_STRING.finditer(value, at, comparison.end())
        return ValueSecrets([span for found in strings for span in values.secret(text, *found.span("secret"))], at)
    if is_error_cause and name.isalpha() and name[1:].islower():  # `retrieving secret: "db" not found`
        return None
    if found := structures.delimited(text, at, describes):
        return found
    if is_address or _VALIDATION_MESSAGE.match(value, at) or is_error_cause or not (is_field or before.endswith(" ")):
        return None
    # After a quoted key, as in JSON, the only unquoted value that can be secret is a number.
    if value[max(at - 3, 0) : at].rstrip().endswith(('":', "':")):
        return values.bare(text, at, values.NUMBER)
    is_first = starts_line or before.endswith(('"', "'"))
    # A header's value may have spaces, and so may a password in YAML. So the rest of the line is masked.
    if (is_first or not lacks_space) if _HEADER.search(name) else (is_first and is_password and not lacks_space):
        return values.bare(text, at, values.REST)
    is_secret = (is_field or _LETTERS_AND_DIGITS.match(value, at)) and not _SENTENCE.match(value, at)
    return values.bare(text, at, values.WORD) if is_secret else None


def _in_sibling_field(text: Text, start: int, end: int) -> ValueSecrets | None:
    """In `{"name": "DB_PASSWORD", "value": "hunter2"}` the sensitive name is itself a value.

    The secret is then in the `value` field of the same object: on this line, or on one of the next three.
    """
    value = text.value
    opening = start - end_of(_NO_BRACE, value[max(start - 10 * _CONTEXT_CHARS, 0) : start][::-1], 0)
    closing = end + end_of(_NO_BRACE, value[end : end + _CONTEXT_CHARS], 0)
    fields = [(text, _VALUE_FIELD.search(value, end, closing))]
    if value.endswith("{", 0, opening):
        fields.append((text, _VALUE_FIELD.search(value, opening, start)))
    if closing == len(value):
        siblings = takewhile(lambda line: line.indent >= text.indent, islice(text.below(), 3))
        fields += [(line, _VALUE_FIELD.match(line.value, line.start + line.indent)) for line in siblings]
    for line, field in fields:
        if field:
            at, is_element = field.end(), field[0].endswith(">")
            found = (
                structures.element(line, at, describes) if is_element else _after_equals(line, at, may_be_a_form=True)
            )
            return found if line is text else ValueSecrets(found.spans, end)
    return None


# The cue is matched against the raw line, so the quotes and spaces around a sign may be escaped, or have colour codes.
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
RULE = Rule(CUE, _named_values)
