"""Decides which lines of a script's own console are stored. Terragrunt counts as a script here.

    terraform plan                      # Has a log of its own. The script's console repeats what it printed.
    terraform output -raw password      # Must never be stored, also after `| jq` or `| base64`.
    docker run hashicorp/terraform plan # Goes past PATH. The script's console is all that we get of this run.

The console is stored until the script calls Terraform through PATH. From then on it is left out, since no test of a
line could tell what the script made of a secret. Storing resumes at a line that shows another Terraform at work, such
as `aws_vpc.main: Creating...`, provided that no call is running and no call has printed that line.

To tell the latter, each call lists such lines of its output in a file that the recorder reads.
"""

import re
import threading
from collections import Counter
from contextlib import suppress

from pipeline.recording import notes
from pipeline.recording.private_folder import Logs, is_running

# Also as Terragrunt's JSON and key=value formats escape them.
_COLOUR = re.compile(rb"(?:\x1b|\\u001b|\\x1b)\[[0-9;]*m")
# A "sign" is wording that shows Terraform at work. It is found anywhere in a line, so that a prefix does not matter.
_SIGN = re.compile(
    # `aws_vpc.main: Refreshing state... [id=vpc-1]`, or in a plan `# aws_vpc.main will be created`
    rb"(?P<resource>: (?:Refreshing state|Reading|Creating|Modifying|Destroying|Still [a-z]+)\.\.\.|: Importing from ID"
    rb"|: (?:Read|Creation|Modifications|Destruction) complete after| will be (?:created|updated|destroyed|read)"
    rb"| must be replaced)"
    # │ Error: Invalid reference
    rb"|(?P<diagnostic>(?:Error|Warning): \w+(?: \w+){0,3})|(?P<crash>panic: \w+|(?:TERRAFORM|OPENTOFU) CRASH)"
    rb"|Initializing (?:the backend|modules|provider plugins)|Acquiring state lock|The configuration is valid"
    rb"|used the selected providers|will perform the following actions|No changes\. |Changes to Outputs:"
    rb"|Running (?:plan|apply) in |(?:Apply|Destroy) complete!|\.tftest\.hcl\.\.\. "
    # The first record of a -json stream, and of a log on stderr.
    rb'|"type":"version"|\[INFO\] +(?:Terraform|OpenTofu) version: '
)
_LAST_WORD = re.compile(rb"(\w*)\W*$")
_WORD_BYTES = 40
_BOX_TOP = "╷".encode()
# The kinds of entry in the calls' list: a sign that accounts for one repeat, one that accounts for any number, and the
# end of withheld output that has no closing newline.
_ONCE, _ALWAYS, _UNFINISHED = b"once", b"always", b"unfinished"


def list_printed(logs: Logs, output: bytes, is_withheld: bool) -> None:
    """Run by a call for each piece of its output.

    A sign usually accounts for one repeat, so that a container's equal plan is still stored. But Terragrunt quotes a
    failure twice more, and withheld output must stay out however often the script prints it.
    """
    entries = [
        (_ALWAYS if is_withheld or sign["diagnostic"] or sign["crash"] else _ONCE) + b" " + _key(sign)
        for line in output.split(b"\n")
        if (sign := _sign_in(line))
    ]
    if is_withheld and (unfinished := output.rpartition(b"\n")[2].strip()):
        entries.append(_UNFINISHED + b" " + unfinished[-_WORD_BYTES:])
    if entries:
        with suppress(OSError), logs.printed.open("ab", buffering=0) as file:
            file.write(b"\n".join(entries) + b"\n")


def _sign_in(line: bytes) -> re.Match[bytes] | None:
    return _SIGN.search(_COLOUR.sub(b"", line))


def _key(sign: re.Match[bytes]) -> bytes:
    """What a line and its repeat share: `main: Creating...` for `[vpc] tofu: aws_vpc.main: Creating...`."""
    name = _LAST_WORD.search(sign.string[: sign.start()][-_WORD_BYTES:]) if sign["resource"] else None
    return (name[1] if name else b"") + sign[0]


class ScriptConsole:
    def __init__(self, logs: Logs) -> None:
        self._logs = logs
        self._lock = threading.Lock()  # Stdout and stderr each have a thread.
        self._calls_seen, self._list_read_to = 0, 0
        self._is_storing, self._is_gap_noted = True, False
        self._size_with_note = 0  # Of the script's log, once our last note is in it.
        self._line_above = b""
        self._awaited = Counter[bytes]()  # Signs that calls have printed, and that the console has not yet repeated.
        self._never_new: set[bytes] = set()  # Signs that count as repeats however often they come.
        self._unfinished: list[bytes] = []
        self.has_left_out = False

    def lines_to_store(self, lines: bytes) -> bytes:
        """Takes the next lines of the console. A note stands in for each stretch that is left out."""
        with self._lock:
            if len(calls := self._logs.calls()) > self._calls_seen:
                self._calls_seen, self._is_storing = len(calls), False
            if self._is_storing:
                return lines
            is_call_running = any(map(is_running, reversed(calls)))
            self._read_list()
            if not is_call_running and self._is_logged_to_since_calls():
                self._awaited.clear()  # So `terraform plan >plan.txt` hides no equal plan that follows it.
            return b"".join(self._from_line(line, is_call_running) for line in lines.splitlines(keepends=True))

    def _from_line(self, line: bytes, is_call_running: bool) -> bytes:
        if self._is_storing:
            return line
        above, self._line_above = self._line_above, _COLOUR.sub(b"", line).strip()
        sign = _sign_in(line)
        if sign and not self._is_repeat(sign) and not is_call_running and self._may_resume_at(sign, above):
            self._is_storing, self._is_gap_noted, self._line_above = True, False, b""
            return (_BOX_TOP + b"\n" if above.endswith(_BOX_TOP) else b"\n") + line
        if self._is_gap_noted or not self._line_above:
            return b""
        self._is_gap_noted = self.has_left_out = True
        self._size_with_note = self._logs.of_command.stat().st_size + len(notes.CONSOLE_LEFT_OUT)
        return notes.CONSOLE_LEFT_OUT

    def _is_repeat(self, sign: re.Match[bytes]) -> bool:
        key = _key(sign)
        if self._awaited[key]:
            self._awaited[key] -= 1
            return True
        return key in self._never_new

    def _may_resume_at(self, sign: re.Match[bytes], above: bytes) -> bool:
        # Terraform prints a blank line or the top of a box above `Error:`. A script's own `echo` seldom does.
        if sign["diagnostic"] and above and not above.endswith(_BOX_TOP):
            return False
        # `terraform output -raw` prints no newline, so its value may begin the next line: `hunter2aws_vpc.main: ...`.
        unfinished, self._unfinished = self._unfinished, []
        return not any(text in sign.string for text in unfinished)

    def _read_list(self) -> None:
        with suppress(FileNotFoundError), self._logs.printed.open("rb") as file:
            file.seek(self._list_read_to)
            for entry in file.read().split(b"\n")[:-1]:
                self._list_read_to += len(entry) + 1
                kind, _, text = entry.partition(b" ")
                if kind == _ONCE:
                    self._awaited[text] += 1
                elif kind == _ALWAYS:
                    self._never_new.add(text)
                else:
                    self._unfinished.append(text)

    def _is_logged_to_since_calls(self) -> bool:
        """Whether a Terraform that was called by its path has written to the script's log since the last call ended."""
        last_call_ended = max(log.stat().st_mtime_ns for log in self._logs.calls())
        log = self._logs.of_command.stat()
        return log.st_mtime_ns > last_call_ended and log.st_size > self._size_with_note
