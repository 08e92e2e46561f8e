"""Where each block of the console ends, in every era. Each function is given the line that opens its block."""

import re
from collections.abc import Callable, Sequence
from itertools import islice, takewhile

from pipeline.grammar import diagnostics, plans
from pipeline.grammar.causes import read_cause
from pipeline.grammar.diagnostics import Message
from pipeline.scan import landmarks
from pipeline.scan.console.lines import Block, Found, Line, Lines
from pipeline.scan.envelopes import LEVEL
from pipeline.scan.events import Event
from pipeline.scan.messages import console, hosts, report

_MOST_READ = 400  # Lines of one diagnostic.
_UNBOXED_LINES = {"Error": 12, "Warning": 40}  # Nothing closes these, and a reporter's own words may follow.
_PANIC_LINES = 40
_SIGNS = ("+", "-", "~", "!", "<=", ".", "# (")  # Of a diff and its notes. They may stand left of its comment.
_HEREDOC = re.compile(r"<<[-~]?(EO[TF])(?: # .*)?$")
_DOING = re.compile(
    r"(?i:error:? |failed to |unable to |could not )?[A-Za-z]+ing |(?i:error|failed to|unable to) |googleapi"
)
_HOSTS_WORDS = re.compile(f"{hosts.CROSSPLANE_LEAD}|{hosts.PULUMI_LEAD}")
_SOMETHING_ELSE = re.compile(
    r"[╷╵]|â•|Γò|Ôò|Error: |Warning: |panic: |goroutine \d|!!!!!|#+ |\],?$|\*\*[A-Z][^*]*\*\*:?$|[$❯] |--- |─{9}"
    rf"|Operation failed: |ERROR: Job failed|\{{.(?:level|time|ts).:|\[Pipeline\]|{landmarks.SUBJECT}|{LEVEL} "
)
_PARTS_OF_AN_ERROR = (console.ErrorPlace, console.ListEntry, console.TellingDetail, console.HeredocOpened)
# These fit any text, and so they end no block. Nor does a block with no marked end take them for its own.
_REPORTED = (report.VersionLine, report.Heading, report.Killed, report.FailureTold, report.QuoteEnded)
_LOOSE = (None, console.TraceLine, report.CommandNamed, *_REPORTED)


def _starts_something_else(line: Line) -> bool:
    return line.is_fence or line.kind not in (*_LOOSE, *_PARTS_OF_AN_ERROR) or bool(_SOMETHING_ELSE.match(line.text))


def _open_ended(first: Line, below: Sequence[Line], events: Sequence[Found] = ()) -> Block:
    return Block(below, [first, *(line for line in below if line.kind not in _LOOSE)], events)


def _free_text(lines: Lines, at: int, may_quote: bool) -> list[Line]:
    """The lines up to whatever comes next. Terraform leaves a blank line above each headline and summary, so in

        Warning: Check block assertion failed

        The health check said:
        Error: no route

    the last line is only quoted. That cannot be told once a paste has lost its blank lines.
    """
    taken: list[Line] = []
    has_blank = False
    for line in islice(lines.below(at), _MOST_READ):
        # A reporter may leave a bare summary outside the fence that holds its detail.
        is_inner_fence = line.is_fence and not (taken or line.text) and lines[at].text.count(":") == 1
        if _starts_something_else(line) and not is_inner_fence:
            is_under_text = may_quote and has_blank and taken[-1].text and not line.is_fence
            if not (is_under_text and _may_be_quoted(lines, at + 1 + len(taken))):
                break
        taken.append(line)
        has_blank |= not line.text
        may_quote |= line.kind is console.ErrorPlace
    return taken


def _may_be_quoted(lines: Lines, at: int) -> bool:
    if lines[at].kind is console.Headline:
        return not (lines[at].is_proof or any(line.kind is console.ErrorPlace for line in islice(lines.below(at), 2)))
    return lines[at].kind in (console.Planned, console.Finished)


def _box(lines: Lines, at: int) -> tuple[list[Line], bool]:
    """The lines in a box, and whether it has both corners. Without them, only what follows shows where it ends."""
    seen: list[Line] = []
    count, is_opened = 0, lines[at].is_below_corner
    for line in lines.below(at):
        if line.text.startswith(landmarks.BOTTOM_CORNERS):
            if is_opened:
                return seen, True
            count = len(seen)
            break
        has_bar = line.is_boxed or not lines[at].is_boxed
        if line.is_fence or line.text in landmarks.TOP_CORNERS or (not has_bar and _starts_something_else(line)):
            break
        if line.kind is console.Headline and not is_opened:
            break
        # A line that a terminal or a reporter broke in two has no bar on its second half.
        is_broken_off = count == len(seen) and line.text and (not seen or seen[-1].text)
        seen.append(line)
        count = len(seen) if has_bar or is_broken_off else count
    return list(takewhile(lambda line: line.kind is not console.Headline, seen[:count])), False


def _diagnostic(lines: Lines, at: int) -> Block:
    """From 0.15 it stands in a box, unless colours are off. Up to 0.11 an error is mostly a list of errors."""
    first = lines[at]
    severity, _, headline = first.text.partition(": ")
    if severity not in _UNBOXED_LINES:  # `Error applying plan:`
        severity, headline = "Error", first.text
    is_boxed, is_whole = first.is_below_corner or first.is_boxed, False
    if is_boxed:
        below, is_whole = _box(lines, at)
        broken_off = list(takewhile(lambda line: first.is_boxed and line.text and not line.is_boxed, below))
        texts = [line.text for line in below[len(broken_off) : _MOST_READ]]
        headline = " ".join([headline, *(line.text for line in broken_off)])
        messages = diagnostics.each_error(diagnostics.read_diagnostic(headline, texts, is_boxed=True), texts)
    else:
        below = _free_text(lines, at, may_quote=severity == "Warning")
        texts = [line.text for line in below]
        if not (messages := diagnostics.read_list(headline, texts)):
            below = below[: _unboxed_length(texts, _UNBOXED_LINES[severity])]
            messages = diagnostics.each_error(diagnostics.read_diagnostic(headline, texts[: len(below)]), texts)
    is_own = first.is_boxed or any(line.is_proof for line in (first, *below)) or any(map(_is_from_a_cloud, messages))
    kind = console.ErrorShown if severity == "Error" else console.WarningShown
    is_spaced = bool(below) and not below[0].text
    events = [found(kind, message, is_own, headline, is_spaced) for message in messages]
    if is_whole:  # But for a function's panic, whose trace it holds.
        return Block(below, [first, *(line for line in below if line.kind is not console.TraceLine)], events)
    return _open_ended(first, below, events)


def _is_from_a_cloud(message: Message) -> bool:
    """Providers say what they were doing, and then what the API answered."""
    return bool(_DOING.match(message.summary) and read_cause(message.summary, message.detail).api_code)


def _passed_on(lines: Lines, at: int) -> Block:
    """YAML folds a long message into lines that are indented further, and Pulumi lists its errors so."""
    first = lines[at]
    indent = first.indent + 2 * first.text.startswith("- ")
    nested = takewhile(lambda line: line.indent > indent or line.text.startswith("* "), lines.below(at))
    below = list(islice(nested, _UNBOXED_LINES["Warning"]))
    messages = diagnostics.read_passed_on(_HOSTS_WORDS.split(first.text)[-1], [line.text for line in below])
    is_own = (
        not first.text.endswith("occurred:")
        or any("urn:pulumi" in line.text for line in (first, *below))
        or any(map(_is_from_a_cloud, messages))
    )
    host = Found(hosts.HostNamed, {"is_pulumi": first.text.startswith("error:")}, is_proof=False)
    errors = [found(console.ErrorShown, message, is_own) for message in messages]
    return Block(below, [first, *below], [host, *errors] if is_own else errors)


def _unboxed_length(texts: Sequence[str], most: int) -> int:
    """A summary may run over many lines, blank ones too, down to `on main.tf line 3`."""
    place, count = next((index for index, text in enumerate(texts) if diagnostics.is_place(text)), 0), 0
    for index, text in enumerate(texts):
        count += diagnostics.is_prose(text)
        if index > place and (count >= most or (count and not any(texts[max(index - 2, 0) : index + 1]))):
            return index + 1
    return len(texts)


def found(kind: type[Event], message: Message, is_own: bool, headline: str = "", is_spaced: bool = False) -> Found:
    return Found(kind, {**message._asdict(), "headline": headline, "is_own": is_own, "is_spaced": is_spaced}, is_own)


def _headless_list(lines: Lines, at: int) -> Block:
    first, below = lines[at], _free_text(lines, at, may_quote=False)
    is_own = any(line.is_proof for line in (first, *below))
    messages = diagnostics.read_entries([line.text for line in (first, *below)])
    return _open_ended(first, below, [found(console.ErrorListed, message, is_own) for message in messages])


def _headless_detail(lines: Lines, at: int) -> Block:
    below = list(takewhile(lambda line: line.text, _free_text(lines, at, may_quote=False)))[: _UNBOXED_LINES["Error"]]
    message = diagnostics.read_detail(lines[at].text, [line.text for line in below])
    return _open_ended(lines[at], below, [found(console.DetailQuoted, message, is_own=True)])


def _headless_box(lines: Lines, at: int) -> Block:
    """It may as well be a warning's, so it counts only if its words are those of a known kind of error."""
    first = lines[at]
    below = _box(lines, at)[0] if first.is_boxed and diagnostics.is_place(first.text) else []
    message = diagnostics.read_without_headline([line.text for line in (first, *below)])
    if not (message and read_cause(message.summary, message.detail).category):
        return Block([], [])
    return _open_ended(first, below, [found(console.DetailQuoted, message, is_own=True)])


def _powershells_quote(lines: Lines, at: int) -> Block:
    """Above a command's stderr PowerShell quotes the command as `+ terraform plan`, underlined. That starts no run."""
    below = islice(lines.below(at), 2) if lines[at].text.startswith("+ ") else ()
    return Block([], [lines[at]] if any(line.text.startswith("+ ~~~") for line in below) else [])


def _heredoc(lines: Lines, at: int) -> Block:
    """A plan indents a value's lines further than its name. `Outputs:` does not, and a web page drops all indents."""
    first, below = lines[at], list[Line]()
    word = opening[1] if (opening := _HEREDOC.search(first.message)) else None
    for line in lines.below(at) if word else ():
        if line.is_fence or (line.text and line.indent < first.indent):
            break
        if re.match(rf"{word}(?:$|[,)]| ->| #)", line.text) and line.indent <= first.indent + 4:
            return Block([*below, line], [first, *below, line])
        if line.indent == first.indent and line.kind is console.HeredocOpened:
            break
        below.append(line)
    below = list(takewhile(lambda line: line.indent > first.indent or not line.text, below))  # It is cut short.
    return Block(below, [first, *below])


def _diff(lines: Lines, at: int) -> Block:
    """From 0.12 a resource's change is a comment, and then a body in braces. `Changes to Outputs:` has only values."""
    first, depth = lines[at], 0
    below: list[Line] = []
    code: list[str] = []  # Less the text of heredocs.
    for index, line in enumerate(lines.below(at)):
        if index < len(below):
            continue
        text, is_heredoc = line.text, line.kind is console.HeredocOpened
        is_outside = (line.indent < first.indent and not text.startswith(_SIGNS)) if text else not depth
        if below and line.line_no == below[-1].line_no:  # A value that looks like a console was unfolded.
            below.append(line)
            continue
        is_value = is_heredoc or line.kind in _LOOSE or (depth > 0 and line.kind is console.TellingDetail)
        if line.is_fence or is_outside or not is_value:
            break
        heredoc = _heredoc(lines, at + 1 + index).below if is_heredoc else ()
        below += [line, *heredoc]
        code += [text, *(last.text for last in heredoc[-1:] if last.text.startswith("EO"))]
        depth += (nesting := plans.nesting(text))
        if nesting < 0 and depth <= 0 and first.kind is console.DiffOpened:
            break
    change = plans.read_change(first.text, code) if first.kind is console.DiffOpened else None
    return Block(below, [first, *below], [shown(change)]) if change else Block(below, below)


def _flat_diff(lines: Lines, at: int) -> Block:
    """Up to 0.11 each attribute has a line. A value that looks like a console was unfolded into more records."""
    below: list[Line] = []
    for line in lines.below(at):
        if not (plans.FLAT_ATTRIBUTE.match(line.text) or (below and line.line_no == below[-1].line_no)):
            break
        below.append(line)
    change = plans.read_flat_change(lines[at].text, [line.text for line in below])
    return Block(below, [lines[at], *below], [shown(change, is_own=bool(below))] if change else [])


def shown(change: plans.Change, is_own: bool = True) -> Found:
    return Found(console.ChangeShown, {**change._asdict(), "is_own": is_own}, is_own)


def _listed_warnings(lines: Lines, at: int) -> Block:
    """A blank line sets the list off from its heading, and another ends it."""
    below = list(islice(lines.below(at), 1))
    if not below or below[0].text:
        return Block([], [])
    below += takewhile(lambda line: line.text and not line.is_fence, islice(lines.below(at), 1, _MOST_READ))
    messages = diagnostics.read_listed_warnings([line.text for line in below])
    events = [found(console.WarningShown, one, bool(one.config_file), is_spaced=True) for one in messages]
    return Block(below, [lines[at], *below], events) if events else Block([], [])


def _outputs(lines: Lines, at: int) -> Block:
    """Up to 0.13 a string is printed bare, line breaks and all. A heredoc is a block of its own."""
    below = list(takewhile(lambda line: line.kind is not console.HeredocOpened, _free_text(lines, at, may_quote=True)))
    return _open_ended(lines[at], below)


def _panic(lines: Lines, at: int) -> Block:
    """A panic's value may have any number of lines, down to its first goroutine. `grammar.stacks` reads the trace."""
    value: list[Line] = []
    for line in islice(lines.below(at), _PANIC_LINES):
        if line.text.startswith("goroutine "):
            return Block(value, [line for line in value if line.kind not in _LOOSE])
        if line.is_fence or line.is_proof or line.kind in (console.TraceLine, report.Heading, report.CommentStarted):
            break
        value.append(line)
    return Block([], [])


READERS: dict[type[Event], Callable[[Lines, int], Block]] = {
    console.Headline: _diagnostic,
    console.WarningsListed: _listed_warnings,
    hosts.ErrorPassedOn: _passed_on,
    console.ListEntry: _headless_list,
    console.ErrorPlace: _headless_box,
    report.CommandTyped: _powershells_quote,
    console.TellingDetail: _headless_detail,
    console.HeredocOpened: _heredoc,
    console.DiffOpened: _diff,
    console.FlatDiffOpened: _flat_diff,
    console.OutputsPlanned: _diff,
    console.OutputsShown: _outputs,
    console.TraceLine: _panic,
}
