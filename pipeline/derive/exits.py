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
# `Error: Process completed with exit code 1.` and the like, from GitHub Actions, its setup-terraform and
# setup-opentofu, Azure Pipelines, GitLab, Jenkins and CircleCI.
_BY_WRAPPER = re.compile(
    r"(?i:\s*(?:::)?error(?:::|: ))?(?:Process completed with exit code|(?:Terraform|OpenTofu|Bash) exited with code"
    r"|Job failed: (?:command terminated with )?exit code|script returned exit code|Exited with code exit status)"
    r" '?(?P<code>\d{1,3})\b"
)
# How CI systems show that another command starts: `Run make`, `$ make`, `+ make`.
_NEXT_COMMAND = re.compile(r"Run |\$ |\+ \w|\[command\]|Starting: ")


class Exit(NamedTuple):
    code: int
    is_own: bool  # It is Terraform's own, and not that of a script or a CI step, which may have done more.


def read_exit(run: Run) -> Exit | None:
    recorded, invocation = run.segment.recorded, run.segment.invocation
    if invocation:
        code = recorded.exit.code if recorded.exit else None
        return None if code is None else Exit(code, invocation.started.is_tool)
    if not run.has(FailureTold, Killed):
        return None
    # A CI step's code is the run's only if no other command starts between the run's last output and that line.
    own = run.of(
        *console.LAST_WORDS,
        console.Planned,
        console.ErrorShown,
        console.TraceLine,
        console.ProgressStarted,
        Interrupted,
    )
    for text in run.text(own[-1].seq).messages if own else ():
        if reported := _BY_WRAPPER.match(text):
            return Exit(int(reported["code"]), is_own=False)
        if _NEXT_COMMAND.match(text):
            break
    return None


def with_exit(run: Run, outcome: str, reported: Exit | None) -> tuple[str, int | None]:
    """The outcome and the exit code, given the outcome that the log shows.

    Terraform's own code decides, unless the log shows a failure, which says more. A script's or a CI step's code may be
    some other command's, so it is dropped if it contradicts the log. If the log shows no outcome, such a code counts
    only as a failure that `etl record` saw.
    """
    if reported is None:
        return outcome, None
    if reported.code == 0 or (reported.code == _HAS_CHANGES and _has_detailed_exitcode(run)):
        by_code = "success"
    else:
        by_code = "interrupted" if reported.code in _INTERRUPTED else "error"
    if reported.is_own:
        return by_code if outcome in ("unknown", "success") else outcome, reported.code
    if outcome == "unknown":
        return (by_code, reported.code) if run.segment.invocation and by_code != "success" else (outcome, None)
    return outcome, reported.code if (outcome == "success") == (by_code == "success") else None


def _has_detailed_exitcode(run: Run) -> bool:
    lines = [event.args for event in run.of(CliArgs)] + ([run.segment.command.args] if run.segment.command else [])
    return any(re.search(r"-detailed-exitcode(?!=false)", line) for line in lines)
