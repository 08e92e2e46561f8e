"""Sentences on why a program died and what to try. They are here, and not in present/, because the JSON has them."""

MORE_MEMORY = "Give the machine or container more memory, or lower `-parallelism`."
AFTER_KILL = f"{MORE_MEMORY} If memory was not short, look for a job's time limit."
USE_64_BIT = (
    "This is a 32-bit build, which can address 2 to 4 GB however much memory the machine has. "
    "Install the 64-bit build (amd64 or arm64), then run `init` again so that the providers follow."
)
_REINSTALL = "delete `.terraform` and run `init` on the machine that runs the command"

# By `provider_failures.cause`: what happened, and what to try.
_CAUSES = {
    "killed": ("It was killed from outside (SIGKILL), most likely for running out of memory.", MORE_MEMORY),
    "signal": ("A signal ended it.", None),
    "exited": ("It exited by itself, with an error status.", None),
    "crashed_without_trace": ("It was most likely a Go panic, but the top of its trace is not in this report.", None),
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
    "out_of_memory": ("There was not enough memory to start it.", MORE_MEMORY),
    "start_timeout": (
        "It took too long to start, and core stopped waiting for it.",
        "Look for what slows its start: too little memory or CPU, a virus scanner, "
        "or an amd64 build that runs under emulation.",
    ),
    "incompatible_protocol": (
        "It speaks a version of the plugin protocol that this core does not.",
        "Upgrade the older of the two, or pin the provider to a release that supports this core.",
    ),
    "handshake_failed": (
        "It ended, or printed something else, before it had connected to core.",
        "Run its executable by hand: a working one says that it is a plugin. Otherwise the usual causes are the wrong "
        "architecture, a missing library, a `noexec` mount and too little memory.",
    ),
}


def for_death(cause: str, operation: str | None) -> tuple[str, str | None]:
    """What happened to a plugin, and what to try."""
    explanation, remedy = _CAUSES[cause]
    if remedy is None and operation == "start":
        remedy = _CAUSES["handshake_failed"][1]
    return explanation, remedy
