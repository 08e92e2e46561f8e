"""The text of errors: the console's diagnostics, and the nested lists of releases up to 0.11."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from pipeline.grammar.addresses import RESOURCE, read_address

# `storage.AccountsClient: ` looks like an address too, and is the API call that failed.
_ID_PREFIX = re.compile(
    rf"(?:import \S+ result: \S+: )?(?![a-z0-9]+\.[A-Z]\w*[a-z][A-Z])({RESOURCE})(?: \((?:[a-z #\d]+"
    r"|import id: [^)]*)\))?: "
)
_SAYS_NOTHING = re.compile(r"^(?:Errors? (?:applying|running|refreshing|creating) (?:plan|state): *|[Ee]rror: +)+")
_COUNT = re.compile(r"\d+ (?:errors?(?:\(s\))? occurred|problems):")
_OLD_HEADLINE = re.compile(
    r"Errors? (?:applying|running|refreshing|asking|importing|validating|loading|creating|configuring|downloading)\b"
    r"|.*\d error\(s|\d+ error"
)
_ITEM = re.compile(r"[*-] (.*)")
_ITEM_LINES = 4
_WITH = re.compile(r"with (.+),$")
_ON = re.compile(r"on (.*?) line (\d{1,9})\b")
_BLOCK = re.compile(r'(resource|data) "([^"]+)" "([^"]+)"')
_EXCERPT = re.compile(r'\d+:(?: |$)|[├│|]|\(source code not available|(?:"[\w-]+" )?"[\w-]+"(?::|:? \{)$')
_ARGUMENT = re.compile(r"(?:\d+:)? *([a-z_][\w-]*) *(?:=(?!=)|\{)")
_FOLDED = re.compile(r"\s*\(and (one|\d+) more similar (?:warning|error)s? elsewhere\)")
_COMPACT_COUNT = re.compile(r"\(and (?P<more>\d+) more\)$|\((?P<all>\d+) occurr?ences of this warning\)")
_OLD_PLACE = re.compile(r" at (\S+\.tf\w*):(\d{1,9}),[\d,-]+$")
_UNESCAPED = {"n": "\n", "t": "\t"}
# Core's own errors about a provider's answer name the resource in their text.
_IN_PROSE = re.compile(
    r"(?:When (?:applying changes to|expanding the plan for)|(?:planned|produced|returned) an? [a-z -]{0,40}for"
    r"|^Instance cannot be destroyed Resource"
    rf"|failed to read schema for|the provider still indicated an unknown value for) ({RESOURCE})"
)
# Details that come with one summary only, or that are their own.
TELLING_DETAILS = {
    "The plugin encountered an error, and failed to": "Plugin did not respond",
    r"When applying changes to \S+, provider ": "Provider produced inconsistent result after apply",
    r'[Ff]ailed to instantiate provider "[^"]+" to obtain schema: \S': None,
    r"Operation failed: failed [^(]*(?:\(exit -?\d\d?\)|$)": None,  # By HCP Terraform's agent.
}


class Message(NamedTuple):
    address: str | None  # As printed.
    summary: str
    detail: str | None = None
    block: str | None = None  # The resource block that the source excerpt names, without module or key.
    is_listed: bool = False  # As up to 0.11.
    is_placed: bool = False  # In a box, or `with` an address, as from 0.15.
    config_file: str | None = None
    config_line: int | None = None
    attribute: str | None = None  # The argument or block that the source excerpt begins with.
    occurrences: int = 1  # With those that the console folded into it.


def leaves(first: str, below: Sequence[str]) -> list[Message]:
    """The innermost errors of a list. Text that is no list is one error."""
    found, parent, lead = [], None, ""
    items = _items(below) if _COUNT.search(first) else []
    for text, detail in [(first, None), *items]:
        address = None
        while prefix := _ID_PREFIX.match(text):
            address, text = address or prefix[1], text[prefix.end() :]
        if count := _COUNT.search(text):
            # The words before a count say what failed, as in `Error locking state: 2 error(s) occurred:`.
            own_lead = _SAYS_NOTHING.sub("", text[: count.start()])
            parent, lead = address or parent, own_lead or ("" if address else lead)
        else:
            # Only the outer entry has the module, and only the inner one may have the index.
            if parent and address:
                outer, inner = read_address(parent), read_address(address)
                is_nested = outer.module and not inner.module and outer.block.endswith(f".{inner.block}")
                address = f"{outer.module}.{address}" if is_nested else address
            found.append(Message(address or parent, lead + text.strip(), detail, is_listed=bool(items)))
    return found or [Message(parent, first)]


def _items(lines: Sequence[str]) -> list[tuple[str, str | None]]:
    """Each entry of a list, with the lines right below it, such as AWS's `status code: 403`."""
    stripped = [line.strip() for line in lines]
    found = []
    for at, line in enumerate(stripped):
        if item := _ITEM.match(line):
            below = takewhile(lambda text: text and not _ITEM.match(text), stripped[at + 1 : at + 1 + _ITEM_LINES])
            found.append((item[1], " ".join(below) or None))
    return found


def read_list(headline: str, below: Sequence[str]) -> list[Message]:
    """Up to 0.11: `Error applying plan:`, a count, and the errors. Empty for any other diagnostic."""
    count = next((line for line in [headline, *filter(None, below[:6])] if _COUNT.search(line)), None)
    return leaves(count, below) if count and _OLD_HEADLINE.match(headline) and not any(map(is_place, below)) else []


def each_error(message: Message, lines: Sequence[str]) -> list[Message]:
    """An old provider may give several errors as one, whose summary is then only `2 errors occurred:`."""
    items = leaves(message.summary, lines) if _COUNT.fullmatch(message.summary) else []
    return [message._replace(summary=item.summary, detail=item.detail) for item in items if item.is_listed] or [message]


def read_passed_on(first: str, below: Sequence[str]) -> list[Message]:
    """What follows a host's own words. Crossplane joins a summary and its detail, and Pulumi may list several."""
    if not first:
        return read_entries([re.sub(r"\w+ing urn:pulumi:\S+: ", "", line) for line in below])
    text = re.sub(r"(?: +\[\]\}\])?['\"]?$|: provider=\S+$", "", " ".join([first, *below])).replace("''", "'")
    title, _, detail = text.partition(": ")
    if re.fullmatch(r"[A-Z][a-z]+(?: [a-z_]+){1,5}", title) and detail[:1].isupper():
        return [_with_detail(Message(None, title), [detail])]
    return [Message(None, text)]


def read_entries(lines: Sequence[str]) -> list[Message]:
    """A list that has lost its headline, and perhaps its count."""
    return [message for message in leaves("0 errors occurred:", lines) if message.is_listed]


def read_detail(line: str, below: Sequence[str]) -> Message:
    """An error of which `line` has one of the TELLING_DETAILS."""
    start, summary = next((at.start(), s) for detail, s in TELLING_DETAILS.items() if (at := re.search(detail, line)))
    return read_diagnostic(summary or line[start:], [line[start:], *below] if summary else below)


def read_without_headline(lines: Sequence[str]) -> Message | None:
    """A box whose top was not pasted. Its first paragraph stands in for the summary."""
    message = read_diagnostic("", lines, is_boxed=True)
    summary, _, detail = (message.detail or "").partition("\n\n")
    return message._replace(summary=summary, detail=detail or None) if summary else None


def named_in_prose(text: str) -> str | None:
    named = _IN_PROSE.search(text)
    return named and named[1]


def is_place(line: str) -> bool:
    return bool(_WITH.match(line) or _ON.match(line))


def is_prose(line: str) -> bool:
    return bool(line) and not (is_place(line) or _EXCERPT.match(line))


def read_diagnostic(headline: str, below: Sequence[str], is_boxed: bool = False) -> Message:
    """From the console's lines. The values that an expression used are listed below `├`, and are left out."""
    message, is_in_values = Message(None, headline, is_placed=is_boxed), False
    prose: list[str] = []
    for line in below:
        if is_in_values := line.startswith("├") or (is_in_values and bool(line)):
            continue
        if (named := _WITH.match(line)) and not message.config_file:
            message = message._replace(address=named[1], is_placed=True)
        elif (source := _ON.match(line)) and not message.config_file:
            message = message._replace(block=_block(line), config_file=source[1], config_line=int(source[2]))
            prose.append("")
        elif not _EXCERPT.match(line):
            prose.append(line)
        elif line.startswith(f"{message.config_line}:"):
            message = message._replace(attribute=_attribute(line), block=message.block or _block(line))
    return _with_detail(message, prose)


def read_data(data: Mapping[str, Any]) -> Message:
    """From the -json stream, to the same result."""
    summary, *prose = [line.strip() for line in f"{data['summary']}\n\n{data.get('detail') or ''}".split("\n")]
    source, snippet = data.get("range") or {}, data.get("snippet") or {}
    message = Message(
        *(data.get("address"), summary, None, _block(snippet.get("context") or "")),
        is_placed=True,
        config_file=source.get("filename"),
        config_line=source.get("start", {}).get("line"),
        attribute=_attribute(snippet.get("code") or ""),
    )
    return _with_detail(message, prose)


def read_record(summary: str, detail: str | None, attribute: str | None) -> Message:
    """From the escaped fields of a provider's own log record. `attribute` reads `AttributeName("rule")...`."""
    text = re.sub(r'\\(["\\nt])', lambda escape: _UNESCAPED.get(escape[1], escape[1]), f"{summary}\n\n{detail or ''}")
    first, *prose = [line.strip() for line in text.split("\n")]
    names = re.findall(r'AttributeName\(\\*"([\w-]+)', attribute or "")
    return _with_detail(Message(None, first, attribute=names[-1] if names else None), prose)


def read_listed_warnings(lines: Sequence[str]) -> list[Message]:
    """`- SUMMARY` with its place below it, as `-compact-warnings` prints them, or `* ADDRESS: SUMMARY` up to 0.10."""
    messages: list[Message] = []
    for line in lines:
        if item := _ITEM.match(line):
            messages.append(_with_detail(Message(None, item[1]), []))
            continue
        if messages and (source := _ON.match(line)):
            messages[-1] = messages[-1]._replace(config_file=source[1], config_line=int(source[2]))
        if messages and (count := _COMPACT_COUNT.search(line)):
            messages[-1] = messages[-1]._replace(occurrences=int(count["all"] or int(count["more"]) + 1))
    return messages


def _attribute(code: str) -> str | None:
    named = _ARGUMENT.match(code)
    return named and named[1]


def _block(context: str) -> str | None:
    named = _BLOCK.search(context)
    return named and f"{'data.' if named[1] == 'data' else ''}{named[2]}.{named[3]}"


def _with_detail(message: Message, prose: Sequence[str]) -> Message:
    """Joins wrapped lines again, and takes the address from the text if nothing else gives it."""
    paragraphs = groupby(takewhile(lambda line: not line.startswith("goroutine "), prose), key=bool)
    detail = "\n\n".join(" ".join(lines) for has_text, lines in paragraphs if has_text)
    if folded := _FOLDED.search(detail):
        detail = detail[: folded.start()]
        message = message._replace(occurrences=2 if folded[1] == "one" else int(folded[1]) + 1)
    if place := _OLD_PLACE.search(message.summary):
        message = message._replace(summary=message.summary[: place.start()], config_file=place[1])
        message = message._replace(config_line=int(place[2]))
    named = _ID_PREFIX.match(message.summary)
    summary = message.summary[named.end() :] if named else message.summary
    named = named or _IN_PROSE.search(f"{summary} {detail}")
    return message._replace(address=message.address or (named and named[1]), summary=summary, detail=detail or None)
