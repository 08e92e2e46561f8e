"""The sentences that are part of the findings, so that JSON has them too: what happened, what to try, what to send."""

from collections.abc import Collection

from pipeline.store.querying import Record

_MORE_MEMORY = "Give the machine or container more memory, or lower `-parallelism`."
_USE_64_BIT = (
    "This is a 32-bit build, which can address 2 to 4 GB however much memory the machine has. "
    "Install the 64-bit build (amd64 or arm64), then run `init` again so that the providers follow."
)
_REINSTALL = "delete `.terraform` and run `init` on the machine that runs the command"
_VERSION_UNDER = {"pulumi": "The output of `pulumi about`.", "crossplane": "The output of `kubectl get providers`."}

# By a failure's cause: what happened, and what to try.
_CAUSES = {
    "killed": ("It was killed from outside (SIGKILL), most likely for running out of memory.", _MORE_MEMORY),
    "signal": ("A signal ended it.", None),
    "exited": ("It chose to exit with an error status.", None),
    "crashed_without_trace": ("It crashed, most likely with a Go panic, but the trace is not in this report.", None),
    "connection_lost": ("Core lost its connection to it. A panic and a kill both look like this.", None),
    "wrong_architecture": (
        "Its executable is built for another architecture or operating system, or is damaged.",
        f"Check that core is built for this machine's platform, then {_REINSTALL}. "
        "If that does not help, the release or the mirror holds the wrong build.",
    ),
    "missing_library": (
        "It needs a shared library that this system lacks.",
        "Run `ldd` on the executable and install what is missing. "
        "On Alpine, a build for glibc needs `gcompat`, or an image with glibc.",
    ),
    "not_executable": (
        "The system refused to execute it.",
        "Restore its execute permission, which archives and CI artifacts often lose. "
        "If its folder is mounted `noexec`, point `TF_DATA_DIR` and `TF_PLUGIN_CACHE_DIR` at one that is not.",
    ),
    "missing_file": (
        "Its executable was not found, or the loader that it is linked against was not.",
        f"If the file is gone, {_REINSTALL}. If it is there, it was built for another C library: "
        "on Alpine install `gcompat`, or use an image with glibc.",
    ),
    "file_busy": (
        "Another process was still writing its executable.",
        "That happens when an `init` runs beside this command with the same `TF_PLUGIN_CACHE_DIR`. "
        "Finish every `init` first, or give each job its own cache.",
    ),
    "out_of_memory": ("There was not enough memory to start it.", _MORE_MEMORY),
    "start_timeout": (
        "It did not announce itself before core stopped waiting.",
        "Look for what slows its start: too little memory or CPU, a virus scanner, "
        "or an amd64 build that runs under emulation.",
    ),
    "incompatible_protocol": (
        "It speaks a version of the plugin protocol that this core does not.",
        "Upgrade the older of the two, or pin the provider to a release that supports this core.",
    ),
    "handshake_failed": (
        "It ended, or printed something else, before it announced itself. The report does not show why.",
        "Run its executable by hand: a sound one says that it is a plugin. Otherwise the usual causes are the wrong "
        "architecture, a missing library, a `noexec` mount and too little memory.",
    ),
}


def is_32_bit(run: Record) -> bool:
    return (run["platform"] or "").endswith(("_386", "_arm"))


def for_crash(crash: Record, is_narrow: bool) -> str | None:
    if crash["signature"] != "out of memory":
        return None
    return _USE_64_BIT if is_narrow else _MORE_MEMORY


def for_failure(failure: Record) -> tuple[str, str | None]:
    explanation, remedy = _CAUSES[failure["cause"]]
    if remedy is None and failure["operation"] == "start":
        remedy = _CAUSES["handshake_failed"][1]
    return explanation, remedy


def for_kill(run: Record) -> str | None:
    return (
        None if run["killed_line"] is None else f"{_MORE_MEMORY} If memory was not short, look for a job's time limit."
    )


def _version_command(programs: Collection[str | None]) -> str:
    if "opentofu" in programs:
        return "`tofu version`"
    return "`terraform version`" if "terraform" in programs else "`terraform version` (or `tofu version`)"


def missing(findings: Record) -> list[str]:
    """What a maintainer would ask the reporter for. It names no command but the one that the reporter ran."""
    runs, crashes, failures = findings["runs"], findings["crashes"], findings["failures"]
    bugs = [error for error in findings["errors"] if error["is_provider_bug"]]
    crashed = [run for run in runs if run["outcome"] == "crash"]
    is_killed = any(run["killed_line"] for run in runs)
    command = _version_command([*(run["tool"] for run in runs), *(crash["program"] for crash in crashes)])
    plugins = [crash for crash in crashes if crash["origin"] != "core" and crash["kind"] != "recovered"]
    lacks_version = (
        any(run["version"] is None for run in crashed)
        or any(crash["program_version"] is None and "/builtin/" not in str(crash["frames"]) for crash in plugins)
        or any(error["program_version"] is None for error in bugs)
    )
    causes = {failure["cause"] for failure in failures}
    is_unexplained = bool(causes & {"crashed_without_trace", "connection_lost", "handshake_failed"})
    has_culprit = all(
        any(one["role"] == "culprit" for one in crash["resources"]) or crash["vertex"] for crash in crashes
    )
    stalled = {wait["run_id"] for wait in findings["waiting"] if wait["is_stalled"]}
    untraced = [run for run in runs if run["log_level"] != "TRACE"]
    if host := next((finding["host"] for finding in (*crashes, *findings["errors"]) if finding["host"]), None):
        return [_VERSION_UNDER[host]] if lacks_version and host in _VERSION_UNDER else []
    asks = {
        f"The output of {command}, run in the same folder so that it lists the providers.": lacks_version,
        "The whole stack trace, from the `panic:` line to its end.": any(
            (crash["is_cut_short"] and crash["advice"] is None) or crash["message"] is None for crash in crashes
        ),
        "The console output (stderr), which has the stack trace: a `TF_LOG_PATH` file lacks core's.": bool(crashed)
        and not (crashes or failures or is_killed),
        "The memory limit of the machine or container, and any out-of-memory lines in the system log.": is_killed
        or any(finding["advice"] == _MORE_MEMORY for finding in (*crashes, *failures)),
        "A log of the failing run with `TF_LOG=TRACE`. It may hold secrets, so remove those first.": any(
            run["run_id"] in stalled or (run["outcome"] == "crash" and (is_unexplained or not has_culprit))
            for run in untraced
        ),
    }
    return [ask for ask, is_needed in asks.items() if is_needed]
