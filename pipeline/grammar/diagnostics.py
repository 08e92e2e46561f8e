"""Reads the text of errors and warnings into `Message`s. scan/console/ has already decided where each one ends.

From 0.12 the console prints a diagnostic. Its lines arrive here without their indent or the box's border:

  Error: Invalid index                                   the headline, with the summary
  with aws_instance.web[0],                              the address, from 0.15
  on main.tf line 7, in resource "aws_instance" "web":   the place in the configuration
  7:   ami = var.amis["x"]                               the source excerpt
  The given key does not identify an element.            the detail

Up to 0.11 it prints nested lists, of which only the innermost entries are errors:

  1 error(s) occurred:
  * module.app.aws_instance.web: 1 error(s) occurred:
  * aws_instance.web.0: unexpected EOF
"""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from pipeline.grammar.addresses import RESOURCE, read_address

# The address in front of an error: `aws_instance.web.0: `, `aws_instance.web (destroy): `. A name in Go's style, such
# as "storage.AccountsClient: ", is not one: it is the API call that failed.
_ID_PREFIX = re.compile(
    rf"(?:import \S+ result: \S+: )?(?![a-z0-9]+\.[A-Z]\w*[a-z][A-Z])({RESOURCE})(?: \((?:[a-z #\d]+"
    r"|import id: [^)]*)\))?: "
)
# Words that do not tell what failed: `Error applying plan: `, `Error: `.
_GENERIC_LEAD = re.compile(r"^(?:Errors? (?:applying|running|refreshing|creating) (?:plan|state): *|[Ee]rror: +)+")
# The line that opens a list: `2 error(s) occurred:`, `1 error occurred:`, `2 problems:`.
_COUNT = re.compile(r"\d+ (?:errors?(?:\(s\))? occurred|problems):")
# What may stand above a list, up to 0.11: `Error applying plan:`, `2 error(s) occurred:`.
_OLD_HEADLINE = re.compile(
    r"Errors? (?:applying|running|refreshing|asking|importing|validating|loading|creating|configuring|downloading)\b"
    r"|.*\d error\(s|\d+ error"
)
_ITEM = re.compile(r"[*-] (.*)")  # `* aws_instance.web: unexpected EOF`
_ITEM_LINES = 4  # The most lines below an entry that are read as its detail.
_WITH = re.compile(r"with (.+),$")  # `with aws_instance.web[0],`
_ON = re.compile(r"on (.*?) line (\d{1,9})\b")  # `on main.tf line 7, in resource`
_BLOCK = re.compile(r'(resource|data) "([^"]+)" "([^"]+)"')  # `resource "aws_instance" "web"`
# A line of the source excerpt: `7:   ami = var.ami`, `├────`, or the end of a wrapped place, `"aws_instance" "web":`.
_EXCERPT = re.compile(r'\d+:(?: |$)|[├│|]|\(source code not available|(?:"[\w-]+" )?"[\w-]+"(?::|:? \{)$')
# The argument or block that an excerpt's line sets: `7:   ami = var.ami`, `9:   ingress {`.
_ARGUMENT = re.compile(r"(?:\d+:)? *([a-z_][\w-]*) *(?:=(?!=)|\{)")
# `(and 3 more similar warnings elsewhere)`
_MORE_SIMILAR = re.compile(r"\s*\(and (one|\d+) more similar (?:warning|error)s? elsewhere\)")
# The same under -compact-warnings: `on main.tf line 7 (and 3 more)`, `(4 occurences of this warning)`.
_COMPACT_COUNT = re.compile(r"\(and (?P<more>\d+) more\)$|\((?P<all>\d+) occurr?ences of this warning\)")
# A place at the end of the summary: `Unsupported argument at main.tf:7,3-6`.
_OLD_PLACE = re.compile(r" at (\S+\.tf\w*):(\d{1,9}),[\d,-]+$")
_UNESCAPED = {"n": "\n", "t": "\t"}
# Some of Terraform's own errors name the resource only in a sentence:
# `When applying changes to aws_instance.web, provider`, `planned an invalid value for aws_instance.web.ami`.
_IN_PROSE = re.compile(
    r"(?:When (?:applying changes to|expanding the plan for)|(?:planned|produced|returned) an? [a-z -]{0,40}for"
    r"|^Instance cannot be destroyed Resource"
    rf"|failed to read schema for|the provider still indicated an unknown value for) ({RESOURCE})"
)
# Text that identifies an error even when it is pasted without its "Error:" line. Each pattern maps to the summary that
# Terraform always prints above it, or to None if the text is itself the summary.
TELLING_DETAILS = {
    "The plugin encountered an error, and failed to": "Plugin did not respond",
    r"When applying changes to \S+, provider ": "Provider produced inconsistent result after apply",
    r'[Ff]ailed to instantiate provider "[^"]+" to obtain schema: \S': None,
    r"Error while installing \S+/\S+ v\d\S*: ": "Failed to install provider",
    "Could not retrieve the list of available versions for provider ": "Failed to query available provider packages",
    r"Operation failed: failed [^(]*(?:\(exit -?\d\d?\)|$)": None,  # From HCP Terraform's agent.
    "Backend reinitialization required": None,  # Up to 0.14 it stands above the "Error:" line, if there is one.
    "error asking for state migration": None,
    # Terragrunt and the acceptance tests' harness may fail before they have run Terraform.
    r"Cannot process module .* because one of its dependencies|Error processing module at '": None,
    "cannot run Terraform provider tests: ": None,
}


class Message(NamedTuple):
    address: str | None  # As printed.
    summary: str
    detail: str | None = None
    block: str | None = None  # The resource block that the source excerpt names, without module or key.
    is_listed: bool = False  # It is an entry of a list, as errors are up to 0.11.
    is_placed: bool = False  # It has a box or a `with ADDRESS,` line, as from 0.15, or is from the -json stream.
    config_file: str | None = None
    config_line: int | None = None
    attribute: str | None = None  # The argument or block that the source excerpt begins with.
    occurrences: int = 1  # Above 1 with "(and 3 more similar warnings elsewhere)".


def leaves(first: str, below: Sequence[str]) -> list[Message]:
    """The innermost entries of a nested list of errors. If `first` opens no list, it is the only error."""
    found, parent, lead = [], None, ""
    items = _items(below) if _COUNT.search(first) else []
    for text, detail in [(first, None), *items]:
        address = None
        while prefix := _ID_PREFIX.match(text):
            address, text = address or prefix[1], text[prefix.end() :]
        if count := _COUNT.search(text):
            # The words before a count say what failed, as in `Error locking state: 2 error(s) occurred:`, so they are
            # put in front of each entry below it.
            own_lead = _GENERIC_LEAD.sub("", text[: count.start()])
            parent, lead = address or parent, own_lead or ("" if address else lead)
        else:
            # In the module's example only the outer entry has the module, and only the inner one has the index.
            # Together they give `module.app.aws_instance.web.0`.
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
    """Reads an error that was printed by a program that runs providers itself, such as Crossplane or Pulumi.

    `first` is what follows that program's own words. Crossplane joins the summary and the detail, as in
    `Invalid index: The given key ...`, so a short title before a capital letter is split off again. Pulumi may end the
    line there, and list its errors below: `* creating urn:pulumi:dev::app::aws:s3:Bucket::b: access denied`.
    """
    if not first and any(map(_ITEM.match, below)):
        return read_entries([re.sub(r"\w+ing urn:pulumi:\S+: ", "", line) for line in below])
    # Drops what the program printed after the error: ` []}]`, a closing quote, or `: provider=aws@6.1.0`.
    text = re.sub(r"(?: +\[\]\}\])?['\"]?$|: provider=\S+$", "", " ".join([first, *below]).strip()).replace("''", "'")
    title, _, detail = text.partition(": ")
    if re.fullmatch(r"[A-Z][a-z]+(?: [a-z_]+){1,5}", title) and detail[:1].isupper():
        return [_with_detail(Message(None, title), [detail])]
    return [Message(None, text)]


def read_entries(lines: Sequence[str]) -> list[Message]:
    """Reads `* ADDRESS: ERROR` entries that were pasted without the headline above them, and perhaps the count."""
    return [message for message in leaves("0 errors occurred:", lines) if message.is_listed]


def read_detail(line: str, below: Sequence[str]) -> Message:
    """Reads an error that has no "Error:" line, and whose `line` matches one of the TELLING_DETAILS."""
    start, summary = next((at.start(), s) for detail, s in TELLING_DETAILS.items() if (at := re.search(detail, line)))
    return read_diagnostic(summary or line[start:], [line[start:], *below] if summary else below)


def read_without_headline(lines: Sequence[str]) -> Message | None:
    """Reads a box that was pasted without its "Error:" line. Its first paragraph is taken as the summary."""
    message = read_diagnostic("", lines, is_boxed=True)
    summary, _, detail = (message.detail or "").partition("\n\n")
    return message._replace(summary=summary, detail=detail or None) if summary else None


def named_in_prose(text: str) -> str | None:
    """The resource that one of Terraform's own errors names in a sentence."""
    named = _IN_PROSE.search(text)
    return named and named[1]


def is_place(line: str) -> bool:
    """Whether it is a diagnostic's `with ADDRESS,` or `on FILE line N` line."""
    return bool(_WITH.match(line) or _ON.match(line))


def is_prose(line: str) -> bool:
    """Whether it may be part of a diagnostic's detail."""
    return bool(line) and not (is_place(line) or _EXCERPT.match(line))


def lacks_detail(summary: str, place: str) -> bool:
    """Whether an error ends with its source excerpt. `place` is its first `with` or `on` line.

    Before 0.15, which added the `with` line, a provider's chain of causes such as `creating disk: no space` is all
    summary. An error with a title, such as "Invalid index", has a detail.
    """
    return not _WITH.match(place) and ": " in summary


def read_diagnostic(headline: str, below: Sequence[str], is_boxed: bool = False) -> Message:
    """Reads a diagnostic as the console prints it.

    From a `├────` line to the next blank one, Terraform lists the values that the expression used. Those are left out.
    """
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
    """Reads the `diagnostic` object of a -json stream into the same Message that the console's text would give."""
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
    """Reads the `diagnostic_*` fields of a provider's "Response contains error diagnostic" log record.

    The text still has its backslash escapes. `attribute` is a path such as
    `AttributeName("rule").ElementKeyInt(0).AttributeName("port")`, of which the last name is kept.
    """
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
    """`aws_instance.web` for text that holds `resource "aws_instance" "web"`."""
    named = _BLOCK.search(context)
    return named and f"{'data.' if named[1] == 'data' else ''}{named[2]}.{named[3]}"


def _with_detail(message: Message, prose: Sequence[str]) -> Message:
    """Completes a message from the lines of its detail.

    Terraform wraps the detail to the terminal's width, so each paragraph is joined into one line again. A stack trace
    ends the detail. If the message has no address yet, it takes the one in front of the summary or in a sentence.
    """
    paragraphs = groupby(takewhile(lambda line: not line.startswith("goroutine "), prose), key=bool)
    detail = "\n\n".join(" ".join(lines) for has_text, lines in paragraphs if has_text)
    if folded := _MORE_SIMILAR.search(detail):
        detail = detail[: folded.start()]
        message = message._replace(occurrences=2 if folded[1] == "one" else int(folded[1]) + 1)
    if place := _OLD_PLACE.search(message.summary):
        message = message._replace(summary=message.summary[: place.start()], config_file=place[1])
        message = message._replace(config_line=int(place[2]))
    if message.config_line == 0:  # `on <empty> line 0`, for a provider that has no block in the configuration.
        message = message._replace(config_file=None, config_line=None)
    named = _ID_PREFIX.match(message.summary)
    summary = message.summary[named.end() :] if named else message.summary
    named = named or _IN_PROSE.search(f"{summary} {detail}")
    return message._replace(address=message.address or (named and named[1]), summary=summary, detail=detail or None)
