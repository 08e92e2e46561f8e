"""Notices invocations that write to one log at the same time, as those that are not called through PATH can.

    (cd db; /opt/bin/terraform apply) & (cd vpc; /opt/bin/terraform apply)

A log line does not say which process wrote it. But each invocation logs `CLI args:` as it starts, and keeps the log
open until it ends, which Linux shows in /proc. So at each such line we look at who has the log open. It is an overlap
if two processes have, or if the one that had it at the last such line still has. Without /proc none is noticed.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

# 2026-01-02T03:04:05.000Z [INFO]  CLI args: []string{"terraform", "apply"}
# From 0.7 to 0.14 Terraform runs itself with "internal-plugin" for each built-in plugin. That is no new invocation.
_CLI_ARGS = re.compile(rb'\[INFO\] +CLI args: (?!.*"internal-plugin")|"@message":"CLI args: ')
_PLUGIN = re.compile(rb"internal-plugin|terraform-provi")
_UNWRITTEN = "pos:\t0\n"  # How /proc/PID/fdinfo/N starts until the process has written there.


class Overlaps:
    def __init__(self, log: Path) -> None:
        self._log = log
        self._earlier = set[Path]()  # The /proc folders of the writers that the last search found.
        self._starts = 0
        self._earlier_size = 0  # The log's size then. A `CLI args:` line before that may be their own.

    def is_found_after(self, logged: bytes, end: int) -> bool:
        """Takes what has been logged since the last call, and the offset in the log at which that ends."""
        if not (offsets := [end - len(logged) + match.start() for match in _CLI_ARGS.finditer(logged)]):
            return False
        writers = self._writers()
        is_found = len(writers) > 1 or (offsets[-1] >= self._earlier_size and bool(writers & self._earlier))
        self._earlier, self._earlier_size = writers, self._log.stat().st_size
        self._starts += len(offsets)
        return is_found and self._starts > 1

    def _writers(self) -> set[Path]:
        found = {}
        for process in set(Path("/proc").glob("[0-9]*")) - {Path(f"/proc/{os.getpid()}")}:
            with suppress(OSError):  # It has ended, or is another user's.
                arguments = (process / "cmdline").read_bytes()
                if not _PLUGIN.search(arguments) and any(map(self._has_written, (process / "fd").iterdir())):
                    # Between fork and exec, a child has its parent's arguments and files. The key counts them once.
                    found[arguments, (process / "cwd").readlink()] = process
        # The search takes time, in which one invocation may have ended and the next begun.
        return {process for process in found.values() if os.access(process / "cwd", os.F_OK)}

    def _has_written(self, descriptor: Path) -> bool:
        with suppress(OSError):
            if descriptor.readlink() == self._log and descriptor.lstat().st_mode & 0o200:
                return not (descriptor.parent.with_name("fdinfo") / descriptor.name).read_text().startswith(_UNWRITTEN)
        return False
