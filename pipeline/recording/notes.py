"""The lines that `etl record` adds to a log, so that ingesting the log gives all that the recorder knew.

    2026-01-02T03:04:05.000Z [INFO]  etl record: began
    2026-01-02T03:04:05.000Z [INFO]  etl record: label user=ada
    --- etl record: next log
    2026-01-02T03:04:05.010Z [INFO]  etl record: started the tool terraform in live/vpc
    2026-01-02T03:04:07.010Z [INFO]  etl record: still running
    2026-01-02T03:04:09.020Z [INFO]  etl record: exit code 1

`scan/messages/recorder.py` reads them. Kept logs outlive a release, so a wording may be added but never changed.
"""

import time
from collections.abc import Mapping

# These two have no timestamp, so they are read as console text. An error printed with -no-color has no box to end it,
# and its detail would otherwise run on into the console of the next invocation.
_DIVIDER = b"--- etl record: next log\n"
CONSOLE_LEFT_OUT = b"--- etl record: console lines are left out here\n"
SIGNAL_EXIT_BASE = 128  # A shell reports death by a signal as this plus the signal's number.


def began(labels: Mapping[str, str]) -> bytes:
    return _note("began") + b"".join(_note(f"label {key}={value}") for key, value in labels.items())


def started(program: str, is_tool: bool, unit: str | None = None) -> bytes:
    """`is_tool` is true for Terraform or OpenTofu itself, and false for a script, whose log may hold many runs."""
    where = f" in {unit}" if unit else ""
    return _DIVIDER + _note(f"started the {'tool' if is_tool else 'command'} {program}{where}")


def overlapping() -> bytes:
    return _note("invocations that ran at the same time share the next log")


def still_running() -> bytes:
    return _note("still running")


def exited(code: int) -> bytes:
    """Takes `Popen.returncode`, which is minus the signal's number for a process that was killed."""
    return _note(f"exit code {code if code >= 0 else SIGNAL_EXIT_BASE - code}")


def _note(text: str) -> bytes:
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    stamp = time.strftime(f"%Y-%m-%dT%H:%M:%S.{milliseconds:03}Z", time.gmtime(seconds))
    printable = "".join(char if char.isprintable() else "?" for char in text)
    return f"{stamp} [INFO]  etl record: {printable}\n".encode()
