"""The lines that `etl record` adds to a log, so that the log alone tells all that the recorder knew.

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

# A console line, unlike the others. It ends an error with no box, whose detail would run on into the next console.
_RULE = b"--- etl record: next log\n"
KILLED = 128  # Plus the signal's number, as a shell has it.


def began(labels: Mapping[str, str]) -> bytes:
    return _note("began") + b"".join(_note(f"label {key}={value}") for key, value in labels.items())


def started(program: str, is_tool: bool, unit: str | None = None) -> bytes:
    """The tool is Terraform or OpenTofu itself. Any other command may call it any number of times."""
    where = f" in {unit}" if unit else ""
    return _RULE + _note(f"started the {'tool' if is_tool else 'command'} {program}{where}")


def overlapping() -> bytes:
    return _note("invocations that ran at the same time share the next log")


def still_running() -> bytes:
    return _note("still running")


def exited(code: int) -> bytes:
    """A negative code is that of a signal."""
    return _note(f"exit code {code if code >= 0 else KILLED - code}")


def _note(text: str) -> bytes:
    seconds, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    stamp = time.strftime(f"%Y-%m-%dT%H:%M:%S.{milliseconds:03}Z", time.gmtime(seconds))
    printable = "".join(char if char.isprintable() else "?" for char in text)
    return f"{stamp} [INFO]  etl record: {printable}\n".encode()
