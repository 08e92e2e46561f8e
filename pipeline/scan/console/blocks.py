"""Finds where each block of the console ends, in every release, and which events it gives.

`READERS` has a function for each kind of line that opens a block. It is given the lines, and the index of that one.
Its `Block` also names the lines to be `silenced`: they are only the block's text, so any event that they matched is
dropped. That is how an `Error: ` inside a warning is no error.
"""

import re
from collections.abc import Callable, Sequence
from itertools import islice, takewhile

from pipeline.grammar import diagnostics, plans
from pipeline.grammar.causes import read_cause
from pipeline.grammar.diagnostics import Message
from pipeline.scan import landmarks
from pipeline.scan.console.lines import Block, BlockEvent, Line, Lines
from pipeline.scan.envelopes import LEVEL
from pipeline.scan.events import Event
from pipeline.scan.messages import console, hosts, report

_MAX_DIAGNOSTIC_LINES = 400
# Nothing marks the end of a diagnostic with no box, and an issue's own text may follow. So its detail has a limit.
_MAX_UNBOXED_LINES = {"Error": 12, "Warning": 40}
_MAX_PANIC_LINES = 40
_CODE_INDENT = 4
# Terraform never speaks in the first person, and greets nobody.
_REPORTERS_WORDS = re.compile(
    r"(?:^| )(?:I|I['’](?:m|ve|d|ll)|[Mm]y|[Ww]e['’](?:re|ve)) [a-z]"
    r"|^(?:Hi|Hello|Thanks|Thank you|Anyone|Any (?:ideas?|help))\b"
)
# How the lines of a diff start. They may be indented less than its heading, `# acme_vm.a will be created`.
_DIFF_SIGNS = ("+", "-", "~", "!", "<=", ".", "# (")
_HEREDOC = re.compile(r"<<[-~]?(EO[TF])(?: # .*)?$")  # `+ script = <<-EOT # forces replacement`
# How a provider starts an error: `creating Widget (a): `, `failed to read widget: `, `googleapi: Error 403`.
_FAILED_ACTION = re.compile(
    r"(?i:error:? |failed to |unable to |could not )?[A-Za-z]+ing |(?i:error|failed to|unable to) |googleapi"
    r"|[A-Z]{3,6} https?://"
)
_HOST_LEAD = re.compile(f"{hosts.CROSSPLANE_LEAD}|{hosts.PULUMI_LEAD}")
# Lines that end the text above them: a box's corner (also in the wrong code page), another diagnostic, a crash, a
# Markdown heading, a prompt, a CI system's line, `acme_vm.a: ...` or `[DEBUG] ...`.
_SOMETHING_ELSE = re.compile(
    r"[╷╵]|â•|Γò|Ôò|Error: |Warning: |panic: |goroutine \d|!!!!!|#+ |\],?$|\*\*[A-Z][^*]*\*\*:?$|[$❯] |--- |─{9}"
    rf"|Operation failed: |ERROR: Job failed|\{{.(?:level|time|ts).:|\[Pipeline\]|{landmarks.SUBJECT}|{LEVEL} "
)
_PARTS_OF_AN_ERROR = (console.ErrorPlace, console.ListEntry, console.TellingDetail, console.HeredocOpened)
# Ordinary text can match these shapes, as `1.2.3` in an error's detail does. So they do not end a block.
_REPORT_KINDS = (report.VersionLine, report.Heading, report.Killed, report.FailureTold, report.QuoteEnded)
_FREE_TEXT_KINDS = (None, console.TraceLine, report.CommandNamed, report.TerraformMentioned, *_REPORT_KINDS)


def _starts_something_else(line: Line) -> bool:
    return (
        line.is_fence
        or line.kind not in (*_FREE_TEXT_KINDS, *_PARTS_OF_AN_ERROR)
        or bool(_SOMETHING_ELSE.match(line.text))
    )


def _open_ended_block(first: Line, below: Sequence[Line], events: Sequence[BlockEvent] = ()) -> Block:
    """A block whose end is a guess. Its lines of _FREE_TEXT_KINDS keep their events, as they may lie past that end."""
    return Block(below, silenced=[first, *(line for line in below if line.kind not in _FREE_TEXT_KINDS)], events=events)


def _free_text(lines: Lines, at: int, may_quote: bool) -> list[Line]:
    """The lines below `at`, up to one that starts something else. With `may_quote`, such a line may be a quotation:

        Warning: Check block assertion failed

        The health check said:
        Error: no route

    Terraform leaves a blank line above each real headline and summary, so the last line here is part of the warning.
    If a paste has lost its blank lines that cannot be told, and the line ends the text.
    """
    taken: list[Line] = []
    has_blank = False
    for line in islice(lines.below(at), _MAX_DIAGNOSTIC_LINES):
        # An issue may have `Error: Invalid index` as plain text, and the rest in a code fence right below it.
        is_inner_fence = line.is_fence and not (taken or line.text) and _is_above_place(lines, at + 1)
        if _starts_something_else(line) and not is_inner_fence:
            is_under_text = may_quote and has_blank and taken[-1].text and not line.is_fence
            if not (is_under_text and _may_be_quoted(lines, at + 1 + len(taken))):
                break
        taken.append(line)
        has_blank |= not line.text
        may_quote |= line.kind is console.ErrorPlace
    return taken


def _is_above_place(lines: Lines, at: int) -> bool:
    return any(line.kind is console.ErrorPlace for line in islice(lines.below(at), 2))


def _may_be_quoted(lines: Lines, at: int) -> bool:
    if lines[at].kind is console.Headline:
        return not (lines[at].is_proof or _is_above_place(lines, at))
    return lines[at].kind in (console.Planned, console.Finished)


def _box(lines: Lines, at: int) -> tuple[list[Line], bool]:
    """The lines inside a diagnostic's box, and whether it has both its `╷` and its `╵`.

    A paste may lack either corner. The box then ends at its bottom corner or its last `│`, or at the next headline
    or paragraph outside it.
    """
    seen: list[Line] = []
    count, is_opened = 0, lines[at].is_below_corner  # The first `count` of the lines seen are known to be in the box.
    for line in lines.below(at):
        if line.text.startswith(landmarks.BOTTOM_CORNERS):
            if is_opened:
                return seen, True
            count = len(seen)
            break
        has_bar = line.is_boxed or not lines[at].is_boxed
        if line.is_fence or line.text in landmarks.TOP_CORNERS or (not has_bar and _starts_something_else(line)):
            break
        is_new_paragraph = not has_bar and line.text and seen and not (seen[-1].text or seen[-1].is_boxed)
        if (line.kind is console.Headline or is_new_paragraph) and not is_opened:
            break
        # A line that a terminal or a reporter broke in two has no bar on its second half.
        is_broken_off = count == len(seen) and line.text and (not seen or seen[-1].text)
        seen.append(line)
        count = len(seen) if has_bar or is_broken_off else count
    return list(takewhile(lambda line: line.kind is not console.Headline, seen[:count])), False


def _rejoined(box: Sequence[Line]) -> list[str]:
    """The texts of a box's lines. If a terminal or PowerShell wrapped a line, its further pieces have no bar."""
    texts: list[str] = []
    for line in box:
        if box[0].is_boxed and line.text and not line.is_boxed and texts[-1]:
            texts[-1] += f" {line.text}"
        else:
            texts.append(line.text)
    return texts


def _diagnostic(lines: Lines, at: int) -> Block:
    """An error or a warning. From 0.15 it is in a box, unless colours are off. Up to 0.11 it is usually a list."""
    first = lines[at]
    severity, _, headline = first.text.removeprefix("ERROR").lstrip().partition(": ")  # A wrapper's log level.
    if severity not in _MAX_UNBOXED_LINES:  # `Error applying plan:`
        severity, headline = "Error", first.text
    is_boxed, is_whole = first.is_below_corner or first.is_boxed, False
    if is_boxed:
        below, is_whole = _box(lines, at)
        first_text, *texts = _rejoined([first, *below[:_MAX_DIAGNOSTIC_LINES]])
        headline += first_text.removeprefix(first.text)
        messages = diagnostics.each_error(diagnostics.read_diagnostic(headline, texts, is_boxed=True), texts)
    else:
        below = _free_text(lines, at, may_quote=severity == "Warning")
        texts = [line.text for line in below]
        if not (messages := diagnostics.read_list(headline, texts)):
            below = below[: _unboxed_length(first, below, _MAX_UNBOXED_LINES[severity])]
            messages = diagnostics.each_error(diagnostics.read_diagnostic(headline, texts[: len(below)]), texts)
    is_own = first.is_boxed or any(line.is_proof for line in (first, *below)) or any(map(_is_api_error, messages))
    kind = console.ErrorShown if severity == "Error" else console.WarningShown
    is_spaced = bool(below) and not below[0].text
    events = [diagnostic_event(kind, message, is_own, headline, is_spaced) for message in messages]
    # The box of a function that panicked holds a stack trace, whose lines must keep their events.
    if is_whole:
        return Block(
            below, silenced=[first, *(one for one in below if one.kind is not console.TraceLine)], events=events
        )
    return _open_ended_block(first, below, events)


def _is_api_error(message: Message) -> bool:
    """Whether it reads as a provider's error does: `creating Widget (a): StatusCode: 403, AccessDenied`."""
    return bool(_FAILED_ACTION.match(message.summary) and read_cause(message.summary, message.detail).api_code)


def _error_from_host(lines: Lines, at: int) -> Block:
    """A provider's error as Crossplane or Pulumi prints it.

        message: 'apply failed: creating Widget (a):
          quota exceeded'

    It goes on while lines are indented further, as YAML folds a long message, or start with `* `, as in Pulumi's lists.
    """
    first = lines[at]
    indent = first.indent + 2 * first.text.startswith("- ")
    nested = takewhile(lambda line: line.indent > indent or line.text.startswith("* "), lines.below(at))
    below = list(islice(nested, _MAX_UNBOXED_LINES["Warning"]))
    messages = diagnostics.read_passed_on(_HOST_LEAD.split(first.text)[-1], [line.text for line in below])
    is_own = (
        not first.text.endswith("occurred:")
        or any("urn:pulumi" in line.text for line in (first, *below))
        or any(map(_is_api_error, messages))
    )
    host = BlockEvent(hosts.HostNamed, {"is_pulumi": first.text.startswith("error:")}, is_proof=False)
    errors = [diagnostic_event(console.ErrorShown, message, is_own) for message in messages]
    return Block(below, silenced=[first, *below], events=[host, *errors] if is_own else errors)


def _unboxed_length(first: Line, below: Sequence[Line], most: int) -> int:
    """How many of the lines below its headline belong to a diagnostic with no box.

    It never ends above its `on main.tf line 3`, since the summary before that may have many lines, blank ones too.
    Below that it ends after `most` lines of prose, at three blank lines in a row, or at a paragraph of a reporter's.
    """
    texts = [line.text for line in below]
    place = next((index for index, text in enumerate(texts) if diagnostics.is_place(text)), -1)
    has_no_detail = place >= 0 and diagnostics.lacks_detail(first.text.partition(": ")[2], texts[place])
    quotes_output = "provisioner error" in first.text or "running command" in first.text  # It may say anything.
    count, paragraph = 0, 0
    for index, line in enumerate(below):
        is_prose, follows_blank = diagnostics.is_prose(line.text), index > 0 and not texts[index - 1]
        count, paragraph = count + is_prose, index if follows_blank else paragraph
        if index <= place:
            continue
        # Markdown sets code off by four spaces, and the text below it has none.
        has_left_code = follows_blank and line.indent <= first.indent - _CODE_INDENT
        is_personal = not quotes_output and _REPORTERS_WORDS.search(line.text)
        if is_prose and (has_left_code or is_personal or (follows_blank and has_no_detail)):
            return paragraph if paragraph > max(place, 0) else index
        if index and (count >= most or (count and not any(texts[max(index - 2, 0) : index + 1]))):
            return index + 1
    return len(below)


def diagnostic_event(
    kind: type[Event], message: Message, is_own: bool, headline: str = "", is_spaced: bool = False
) -> BlockEvent:
    return BlockEvent(
        kind, {**message._asdict(), "headline": headline, "is_own": is_own, "is_spaced": is_spaced}, is_own
    )


def _headless_list(lines: Lines, at: int) -> Block:
    """Entries such as `* acme_vm.a: unexpected EOF`, pasted without the `Error applying plan:` above them."""
    first, below = lines[at], _free_text(lines, at, may_quote=False)
    is_own = any(line.is_proof for line in (first, *below))
    messages = diagnostics.read_entries(["* " + first.text.removeprefix("* "), *(line.text for line in below)])
    return _open_ended_block(
        first, below, [diagnostic_event(console.ErrorListed, message, is_own) for message in messages]
    )


def _headless_detail(lines: Lines, at: int) -> Block:
    """A well-known detail, such as `The plugin encountered an error, and failed to respond`, with no `Error:` line."""
    paragraph = takewhile(lambda line: line.text, _free_text(lines, at, may_quote=False))
    below = list(paragraph)[: _MAX_UNBOXED_LINES["Error"]]
    message = diagnostics.read_detail(lines[at].text, [line.text for line in below])
    return _open_ended_block(lines[at], below, [diagnostic_event(console.DetailQuoted, message, is_own=True)])


def _headless_box(lines: Lines, at: int) -> Block:
    """A box pasted from `│ with acme_vm.a,` down. It may be a warning, so it counts only if it names a known cause."""
    first = lines[at]
    below = _box(lines, at)[0] if first.is_boxed and diagnostics.is_place(first.text) else []
    message = diagnostics.read_without_headline([line.text for line in (first, *below)])
    if not (message and read_cause(message.summary, message.detail).category):
        return Block([], silenced=[])
    return _open_ended_block(first, below, [diagnostic_event(console.DetailQuoted, message, is_own=True)])


def _command_quoted_by_powershell(lines: Lines, at: int) -> Block:
    """Above a command's stderr, PowerShell prints `+ terraform plan` and `+ ~~~~~`. That must not start another run."""
    below = islice(lines.below(at), 2) if lines[at].text.startswith("+ ") else ()
    return Block([], silenced=[lines[at]] if any(line.text.startswith("+ ~~~") for line in below) else [])


def _heredoc(lines: Lines, at: int) -> Block:
    """A value from `script = <<-EOT` down to its `EOT`.

    A plan indents the value further than its name, but `Outputs:` does not, and a web page drops all indents. So lines
    at the name's own indent are part of the value only if the closing word follows.
    """
    first, below = lines[at], list[Line]()
    word = opening[1] if (opening := _HEREDOC.search(first.message)) else None
    for line in lines.below(at) if word else ():
        if line.is_fence or (line.text and line.indent < first.indent):
            break
        if re.match(rf"{word}(?:$|[,)]| ->| #)", line.text) and line.indent <= first.indent + 4:
            return Block([*below, line], silenced=[first, *below, line])
        if line.indent == first.indent and line.kind is console.HeredocOpened:
            break
        below.append(line)
    below = list(takewhile(lambda line: line.indent > first.indent or not line.text, below))  # It is cut short.
    return Block(below, silenced=[first, *below])


def _diff(lines: Lines, at: int) -> Block:
    """From 0.12: `# acme_vm.a will be created` and its body in braces, or the values under `Changes to Outputs:`."""
    first, depth = lines[at], 0
    below: list[Line] = []
    code: list[str] = []  # The lines of `below`, without the text inside heredocs.
    for index, line in enumerate(lines.below(at)):
        if index < len(below):
            continue
        text, is_heredoc = line.text, line.kind is console.HeredocOpened
        is_outside = (line.indent < first.indent and not text.startswith(_DIFF_SIGNS)) if text else not depth
        # A value with `\n` in it that looks like console output was split into several records of the same line.
        if below and line.line_no == below[-1].line_no:
            below.append(line)
            continue
        is_value = is_heredoc or line.kind in _FREE_TEXT_KINDS or (depth > 0 and line.kind is console.TellingDetail)
        if line.is_fence or is_outside or not is_value:
            break
        heredoc = _heredoc(lines, at + 1 + index).below if is_heredoc else ()
        below += [line, *heredoc]
        code += [text, *(last.text for last in heredoc[-1:] if last.text.startswith("EO"))]
        depth += (nesting := plans.nesting(text))
        if nesting < 0 and depth <= 0 and first.kind is console.DiffOpened:
            break
    change = plans.read_change(first.text, code) if first.kind is console.DiffOpened else None
    return Block(below, silenced=[first, *below] if change else below, events=[change_event(change)] if change else [])


def _flat_diff(lines: Lines, at: int) -> Block:
    """Up to 0.11: `~ acme_vm.a`, and below it a line such as `size: "1" => "2"` for each attribute.

    As in `_diff`, further records of the same line are the rest of that attribute's value.
    """
    below: list[Line] = []
    for line in lines.below(at):
        if not (plans.FLAT_ATTRIBUTE.match(line.text) or (below and line.line_no == below[-1].line_no)):
            break
        below.append(line)
    change = plans.read_flat_change(lines[at].text, [line.text for line in below])
    return Block(
        below, silenced=[lines[at], *below], events=[change_event(change, is_own=bool(below))] if change else []
    )


def change_event(change: plans.Change, is_own: bool = True) -> BlockEvent:
    return BlockEvent(console.ChangeShown, {**change._asdict(), "is_own": is_own}, is_own)


def _listed_warnings(lines: Lines, at: int) -> Block:
    """`Warnings:`, a blank line, and entries such as `- Deprecated attribute` down to the next blank line."""
    below = list(islice(lines.below(at), 1))
    if not below or below[0].text:
        return Block([], silenced=[])
    below += takewhile(lambda line: line.text and not line.is_fence, islice(lines.below(at), 1, _MAX_DIAGNOSTIC_LINES))
    messages = diagnostics.read_listed_warnings([line.text for line in below])
    events = [diagnostic_event(console.WarningShown, one, bool(one.config_file), is_spaced=True) for one in messages]
    return Block(below, silenced=[lines[at], *below], events=events) if events else Block([], silenced=[])


def _outputs(lines: Lines, at: int) -> Block:
    """The values below `Outputs:`. Up to 0.13 a string has no quotes, so its lines may look like anything."""
    below = list(takewhile(lambda line: line.kind is not console.HeredocOpened, _free_text(lines, at, may_quote=True)))
    return _open_ended_block(lines[at], below)


def _panic(lines: Lines, at: int) -> Block:
    """The lines between `panic: ` and the first goroutine are the panic's value. `grammar.stacks` reads the trace."""
    value: list[Line] = []
    for line in islice(lines.below(at), _MAX_PANIC_LINES):
        if line.text.startswith("goroutine "):
            return Block(value, silenced=[line for line in value if line.kind not in _FREE_TEXT_KINDS])
        if line.is_fence or line.is_proof or line.kind in (console.TraceLine, report.Heading, report.CommentStarted):
            break
        value.append(line)
    return Block([], silenced=[])


READERS: dict[type[Event], Callable[[Lines, int], Block]] = {
    console.Headline: _diagnostic,
    console.WarningsListed: _listed_warnings,
    hosts.ErrorPassedOn: _error_from_host,
    console.ListEntry: _headless_list,
    console.ErrorPlace: _headless_box,
    report.CommandTyped: _command_quoted_by_powershell,
    console.TellingDetail: _headless_detail,
    console.HeredocOpened: _heredoc,
    console.DiffOpened: _diff,
    console.FlatDiffOpened: _flat_diff,
    console.OutputsPlanned: _diff,
    console.OutputsShown: _outputs,
    console.TraceLine: _panic,
}
