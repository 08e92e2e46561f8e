"""What a maintainer would still have to ask the reporter for."""

from collections.abc import Collection, Sequence

from pipeline.analysis.triage.advice import MORE_MEMORY
from pipeline.analysis.triage.crashes import CrashFinding, DeathFinding
from pipeline.analysis.triage.errors import ErrorFinding
from pipeline.analysis.triage.scope import RunRow
from pipeline.analysis.triage.waiting import WaitFinding

_VERSION_UNDER = {"pulumi": "The output of `pulumi about`.", "crossplane": "The output of `kubectl get providers`."}
_UNEXPLAINED_CAUSES = ("crashed_without_trace", "connection_lost", "handshake_failed")


def what_to_ask_for(
    runs: Sequence[RunRow],
    crashes: Sequence[CrashFinding],
    deaths: Sequence[DeathFinding],
    errors: Sequence[ErrorFinding],
    waits: Sequence[WaitFinding],
) -> list[str]:
    """Sentences that name only the tool that the reporter ran: a user of Pulumi has no `terraform` to run."""
    lacks_version = _lacks_version(runs, crashes, errors)
    hosts = [*(crash["host"] for crash in crashes), *(error["host"] for error in errors)]
    if host := next(filter(None, hosts), None):
        return [_VERSION_UNDER[host]] if lacks_version and host in _VERSION_UNDER else []

    command = _version_command([*(run["tool"] for run in runs), *(crash["program"] for crash in crashes)])
    is_killed = any(run["killed_line"] for run in runs)
    # A crash that has advice ran out of memory, and the rest of its stack would add nothing.
    is_trace_cut = any(
        (crash["is_cut_short"] and crash["advice"] is None) or crash["message"] is None for crash in crashes
    )
    is_trace_absent = any(run["outcome"] == "crash" for run in runs) and not (crashes or deaths or is_killed)
    remedies = [*(crash["advice"] for crash in crashes), *(death["advice"] for death in deaths)]
    requests = {
        f"The output of {command}, run in the same folder so that it lists the providers.": lacks_version,
        "The whole stack trace, from the `panic:` line to its end.": is_trace_cut,
        "The console output (stderr), which has the stack trace. Up to 0.14 the file `crash.log` has it too.": (
            is_trace_absent
        ),
        "The error as the console shows it. The log has only its title.": (
            any(_is_only_a_title(error) for error in errors) and not (crashes or deaths)
        ),
        "The memory limit of the machine or container, and any out-of-memory lines in the system log.": (
            is_killed or MORE_MEMORY in remedies
        ),
        "A log of the failing run with `TF_LOG=TRACE`. It may hold secrets, so remove those first.": (
            _needs_trace_log(runs, crashes, deaths, waits)
        ),
    }
    return [request for request, is_needed in requests.items() if is_needed]


def _is_only_a_title(error: ErrorFinding) -> bool:
    """Such as `Unsupported argument`. Core logs its own errors without their detail."""
    is_from_core = error["category"] in ("configuration", "provisioner", "provider_bug")
    return is_from_core and not (error["detail"] or error["diagnostic_line"] or ": " in error["summary"])


def _version_command(programs: Collection[str | None]) -> str:
    if "opentofu" in programs:
        return "`tofu version`"
    return "`terraform version`" if "terraform" in programs else "`terraform version` (or `tofu version`)"


def _lacks_version(runs: Sequence[RunRow], crashes: Sequence[CrashFinding], errors: Sequence[ErrorFinding]) -> bool:
    # A plugin in github.com/hashicorp/terraform/builtin/ has no version of its own.
    plugin_crashes = [
        crash
        for crash in crashes
        if crash["origin"] != "core"
        and crash["kind"] != "recovered"
        and not any("/builtin/" in f"{frame['function']} {frame['file']}" for frame in crash["frames"])
    ]
    return (
        any(run["version"] is None for run in runs if run["outcome"] == "crash")
        or any(crash["program_version"] is None for crash in plugin_crashes)
        or any(error["program_version"] is None for error in errors if error["is_provider_bug"])
    )


def _needs_trace_log(
    runs: Sequence[RunRow],
    crashes: Sequence[CrashFinding],
    deaths: Sequence[DeathFinding],
    waits: Sequence[WaitFinding],
) -> bool:
    """Whether a run below TRACE stalled, or crashed without showing why or on which resource."""
    is_unexplained = any(death["cause"] in _UNEXPLAINED_CAUSES for death in deaths)
    has_culprit = all(
        crash["vertex"] or any(resource["role"] == "culprit" for resource in crash["resources"]) for crash in crashes
    )
    stalled = {wait["run_id"] for wait in waits if wait["is_stalled"]}
    return any(
        run["run_id"] in stalled or (run["outcome"] == "crash" and (is_unexplained or not has_culprit))
        for run in runs
        if run["log_level"] != "TRACE"
    )
