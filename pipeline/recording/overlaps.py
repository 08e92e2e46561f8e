"""Notices invocations that write to one log at the same time, as those that are not called through PATH can.

Their lines do not say whose they are. But each opens with its arguments, and keeps the log open until it ends. Linux
shows that in /proc. So two overlap if both have it open, or if one opens while an earlier one still has.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

# From 0.7 to 0.14 core runs its own executable again for each built-in plugin.
_OPENING = re.compile(rb'\[INFO\] +CLI args: (?!.*"internal-plugin")|"@message":"CLI args: ')
_PLUGIN = re.compile(rb"internal-plugin|terraform-provi")
_UNWRITTEN = "pos:\t0\n"


class Overlaps:
    def __init__(self, log: Path) -> None:
        self._log, self._earlier = log, set[Path]()
        self._openings = 0
        self._earlier_size = 0  # An opening within this much of the log may be an earlier writer's own.

    def is_found_after(self, logged: bytes, end: int) -> bool:
        """Takes what has been logged since the last call, which reaches to this offset."""
        if not (offsets := [end - len(logged) + opening.start() for opening in _OPENING.finditer(logged)]):
            return False
        writers = self._writers()
        is_found = len(writers) > 1 or (offsets[-1] >= self._earlier_size and bool(writers & self._earlier))
        self._earlier, self._earlier_size = writers, self._log.stat().st_size
        self._openings += len(offsets)
        return is_found and self._openings > 1

    def _writers(self) -> set[Path]:
        found = {}
        for process in set(Path("/proc").glob("[0-9]*")) - {Path(f"/proc/{os.getpid()}")}:
            with suppress(OSError):  # It has ended, or is another user's.
                arguments = (process / "cmdline").read_bytes()
                if not _PLUGIN.search(arguments) and any(map(self._has_written, (process / "fd").iterdir())):
                    # A child is a copy of its parent until it runs its own program, and must not count twice.
                    found[arguments, (process / "cwd").readlink()] = process
        # The search takes time, in which one invocation may have ended and the next begun.
        return {process for process in found.values() if os.access(process / "cwd", os.F_OK)}

    def _has_written(self, descriptor: Path) -> bool:
        with suppress(OSError):
            if descriptor.readlink() == self._log and descriptor.lstat().st_mode & 0o200:
                return not (descriptor.parent.with_name("fdinfo") / descriptor.name).read_text().startswith(_UNWRITTEN)
        return False
