"""Reads which program ran, in which version, and with which command.

  Terraform version: 1.7.4                                      the log's banner
  CLI command args: []string{"apply", "-parallelism=4"}         the log's arguments

Without these lines, the version comes from the report around the run (see runs/reports.py), and the command from a
command line above it.
"""

import re
from dataclasses import dataclass

from pipeline.grammar.versions import read_executable
from pipeline.runs.run import Run
from pipeline.scan.messages import console
from pipeline.scan.messages.banner import Banner, CliArgs
from pipeline.scan.messages.graph import VisitStarted
from pipeline.scan.messages.report import CommandShown, Killed
from pipeline.scan.messages.rpc import RequestReceived

DEFAULT_PARALLELISM = 10
# `"-parallelism=4"`, `"-parallelism", "4"`
_PARALLELISM = re.compile(r'-parallelism(?:=|", "| )(\d{1,9})')
_GO_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')
# Console lines that say "Terraform" or "OpenTofu".
_TOOL_NAMERS = (
    console.ToolNamed,
    console.PlanShown,
    console.ApprovalAsked,
    console.InitFinished,
    console.CrashAnnounced,
)


@dataclass(frozen=True)
class Identity:
    tool: str | None
    version: str | None
    version_from: str | None
    command: str | None
    command_from: str | None
    parallelism: int | None


def read_identity(run: Run) -> Identity:
    report = run.segment.report
    tool: str | None
    version: str | None
    version_from: str | None
    if named := run.first(Banner, console.StreamOpened):
        tool, version, version_from = named.tool, named.full_version, "log"
    else:
        tool = _tool(run)
        # A report that names another tool than the log does is about something else.
        version = report.version if tool is None or tool.lower() == (report.tool or "").lower() else None
        tool, version_from = tool or report.tool, "report" if version else None
        if isinstance(typed := run.segment.command, CommandShown) and typed.executable:
            installed = read_executable(typed.executable)
            if installed.version:
                tool, version, version_from = installed.tool, installed.version, "report"

    logged = [event for event in run.of(CliArgs) if not event.is_built_in_plugins]
    if logged:
        line = next((event for event in logged if event.is_merged), logged[0])
        # `CLI args` starts with the executable. `CLI command args` does not, and includes TF_CLI_ARGS.
        words, command_from = _GO_STRING.findall(line.args)[0 if line.is_merged else 1 :], "log"
        flag = _PARALLELISM.search(line.args)
        parallelism = int(flag[1]) if flag else DEFAULT_PARALLELISM
    else:
        words, command_from, parallelism = _typed_words(run), "command_line", None
    command = next((word for word in words if not word.startswith("-")), None)
    if command is None and any(word.lstrip("-") in ("v", "version") for word in words):
        command = "version"
    return Identity(tool and tool.lower(), version, version_from, command, command and command_from, parallelism)


def _typed_words(run: Run) -> list[str]:
    """The words of the command line above the run, unless the run is an init and the command is not.

    Such an init is one that Terragrunt runs by itself, or the first of several commands that a script printed at once.
    """
    words = run.segment.command.args.split() if run.segment.command else []
    return [] if run.has(console.InitFinished) and "init" not in words else words


def _tool(run: Run) -> str | None:
    """The tool of a run that has no banner."""
    if named := next((event.tool for event in run.of(*_TOOL_NAMERS) if event.tool), None):
        return named
    called = [event.tool for event in (run.segment.command, run.first(Killed)) if event]
    shown = run.first(console.ErrorShown, console.ProgressStarted)
    # A command `terraform` proves nothing, since it may be an alias of `tofu`. The prefix is Terragrunt's.
    if "tofu" in called or (shown and " tofu:" in run.prefix_of(shown)):
        return "opentofu"
    if visit := run.first(VisitStarted):
        return "opentofu" if "tofu." in visit.node_type else "terraform"
    # Only releases up to 0.14, long before OpenTofu, log whole seconds. But so may a provider's own log.
    return "terraform" if run.span.has_whole_seconds and not run.has(RequestReceived) else None
