"""Tells how a run ended, and which command it was if no line says so.

Terraform never logs its exit code, and from 0.12 no line ends its log. So a run is a `success` only if the console
shows that, as with `Apply complete!`, and a log with no error and no console is `unknown`. exits.py may then add an
exit code that something else has reported.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipeline.derive.crashes.blame import Blame
from pipeline.derive.crashes.panics import Crash
from pipeline.derive.identity import Identity
from pipeline.derive.plugins import Plugins
from pipeline.derive.walks.model import Walks
from pipeline.grammar import origins
from pipeline.runs.run import Run
from pipeline.scan.messages import console
from pipeline.scan.messages.backend import Declined, Installing, Prompted
from pipeline.scan.messages.banner import Cancelled, Interrupted, Shutdown
from pipeline.scan.messages.graph import TreeExited, VertexFailed, VertexPanicked

# Errors that only one command can give.
_ERRORS_BY_COMMAND = {
    "apply": (
        *("Error applying plan", "Saved plan is stale"),
        *("Provider produced inconsistent ", "Provider returned invalid result object after apply"),
    ),
    "init": ("Failed to query available provider", "Failed to install provider", "Failed to download module"),
}


def completed(identity: Identity, run: Run, walks: Walks, crashes: Sequence[Crash], has_errors: bool) -> Identity:
    """Fills in a tool or a command that no line names, from a crash's stack or from the work that was done."""
    tools = (origins.core_tool(crash.dump.every_frame) for crash in crashes if crash.origin == "core")
    tool = identity.tool or next(filter(None, tools), None)
    command = identity.command or _command_by_work(run, walks, has_errors or bool(crashes))
    return replace(identity, tool=tool, command=command, command_from=identity.command_from or (command and "work"))


def _command_by_work(run: Run, walks: Walks, has_failed: bool) -> str | None:
    """The command that the output shows, trying the surest evidence first."""
    kinds, files = {walk.kind for walk in walks.walks}, (error.config_file for error in run.of(console.ErrorShown))
    if run.has(console.TestShown, console.Tested) or any(file.endswith("test.hcl") for file in files if file):
        return "test"
    if finished := run.first(console.Finished):
        return finished.command.lower()
    if asked := run.first(console.ApprovalAsked):
        return "destroy" if asked.is_destroy else "apply"
    if command := next((kind for kind in ("destroy", "apply", "import") if kind in kinds), None):
        return command
    if implied := next(_implied_commands(run, walks), None):
        return implied
    if remote := run.first(console.RemoteRunStarted):
        return remote.command
    if run.has(console.Validated):
        return "validate"
    if run.has(console.InitStarted, console.InitFinished, Installing) and not kinds:
        return "init"
    # A plan with nothing after it was `terraform plan`, since an apply would have gone on or asked for approval. But a
    # plan that failed may have been the first half of either.
    is_over = (run.has(Shutdown) and "plan" in kinds) or (run.has(console.Planned) and not run.has(Prompted))
    return "plan" if run.has(console.PlanFinished) or (is_over and not has_failed) else None


def _implied_commands(run: Run, walks: Walks) -> Iterator[str]:
    """The commands that an excerpt implies, though it shows the start of no walk: by an error, or by a visit's end."""
    for shown in run.of(console.ErrorShown):
        yield from (command for command, errors in _ERRORS_BY_COMMAND.items() if shown.headline.startswith(errors))
    if not walks.walks and (exited := run.first(TreeExited)) and exited.operation in ("Apply", "Destroy"):
        yield exited.operation.lower()


def has_crashed(run: Run, crashes: Sequence[Crash], blames: Sequence[Blame]) -> bool:
    has_died = any(blame.death.is_crash for blame in blames) or any(one.kind != "recovered" for one in crashes)
    return has_died or run.has(console.CrashAnnounced, VertexPanicked)


def outcome_of(run: Run, command: str | None, plugins: Plugins, has_failed: bool) -> str:
    """The outcome of a run that did not crash."""
    if _was_interrupted(run, plugins):
        return "interrupted"
    if tested := run.first(console.Tested):  # A test may expect errors.
        return "error" if tested.has_failed else "success"
    if has_failed:
        return "error"
    planned = run.first(console.Planned)
    has_ended = run.has(*console.LAST_WORDS)
    return "success" if has_ended or (planned and (planned.has_no_changes or command == "plan")) else "unknown"


def _was_interrupted(run: Run, plugins: Plugins) -> bool:
    return (
        run.has(Interrupted, Cancelled, Declined)
        or any(process.exit and process.exit.error == "signal: interrupt" for process in plugins.processes)
        or any(error.summary in console.ERRORS_OF_AN_INTERRUPT for error in run.of(console.ErrorShown))
        or any(failure.error in console.ERRORS_OF_AN_INTERRUPT for failure in run.of(VertexFailed))
    )
