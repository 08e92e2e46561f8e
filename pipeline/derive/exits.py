"""A run's exit code, from the recorder's note or from a wrapper's line such as `Process completed with exit code 1`."""

import re
import signal
from typing import NamedTuple

from pipeline.runs.run import Run
from pipeline.scan.messages import console
from pipeline.scan.messages.banner import CliArgs, Interrupted
from pipeline.scan.messages.report import FailureTold, Killed

KILLED = 128 + signal.SIGKILL
_INTERRUPTED = (128 + signal.SIGINT, 128 + signal.SIGTERM, 128 + signal.SIGHUP)
_HAS_CHANGES = 2  # Under -detailed-exitcode.
# GitHub Actions, its setup-terraform and setup-opentofu, Azure Pipelines, GitLab, Jenkins and CircleCI.
_BY_WRAPPER = re.compile(
    r"(?i:\s*(?:::)?error(?:::|: ))?(?:Process completed with exit code|(?:Terraform|OpenTofu|Bash) exited with code"
    r"|Job failed: (?:command terminated with )?exit code|script returned exit code|Exited with code exit status)"
    r" '?(?P<code>\d{1,3})\b"
)
_NEXT_COMMAND = re.compile(r"Run |\$ |\+ \w|\[command\]|Starting: ")


class Exit(NamedTuple):
    code: int
    is_own: bool  # Else it is that of a script or a CI step, which may have done more than this run.


def read_exit(run: Run) -> Exit | None:
    recorded, invocation = run.segment.recorded, run.segment.invocation
    if invocation:
        code = recorded.exit.code if recorded.exit else None
        return None if code is None else Exit(code, invocation.started.is_tool)
    if not run.has(FailureTold, Killed):
        return None
    # A step's code is the run's only if no other command came between the run's last words and that line.
    own = run.of(
        *console.LAST_WORDS,
        console.Planned,
        console.ErrorShown,
        console.TraceLine,
        console.ProgressStarted,
        Interrupted,
    )
    for text in run.text(own[-1].seq).messages if own else ():
        if told := _BY_WRAPPER.match(text):
            return Exit(int(told["code"]), is_own=False)
        if _NEXT_COMMAND.match(text):
            break
    return None


def with_exit(run: Run, outcome: str, told: Exit | None) -> tuple[str, int | None]:
    """The outcome and the exit code, given the outcome that the log shows.

    A wrapper's code that contradicts the log is some other command's.
    """
    if told is None:
        return outcome, None
    if told.code == 0 or (told.code == _HAS_CHANGES and _asks_for_detail(run)):
        by_code = "success"
    else:
        by_code = "interrupted" if told.code in _INTERRUPTED else "error"
    if told.is_own:
        return by_code if outcome in ("unknown", "success") else outcome, told.code
    if outcome == "unknown":
        return (by_code, told.code) if run.segment.invocation and by_code != "success" else (outcome, None)
    return outcome, told.code if (outcome == "success") == (by_code == "success") else None


def _asks_for_detail(run: Run) -> bool:
    lines = [event.args for event in run.of(CliArgs)] + ([run.segment.command.args] if run.segment.command else [])
    return any(re.search(r"-detailed-exitcode(?!=false)", line) for line in lines)
