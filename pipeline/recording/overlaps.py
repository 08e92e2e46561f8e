"""Notices invocations that write to one log at the same time, as those that are not called through PATH can.

Their lines do not say whose they are. But each keeps the log open until it ends, which Linux shows in /proc.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

_BANNER = re.compile(rb"(?:Terraform|OpenTofu) version: ")


class Overlaps:
    def __init__(self, log: Path) -> None:
        self._log, self._banners = log, 0

    def is_found_after(self, logged: bytes) -> bool:
        """Takes what has been logged since the last call."""
        banners = len(_BANNER.findall(logged))
        self._banners += banners
        return banners > 0 and self._banners > 1 and len(self._writers()) > 1

    def _writers(self) -> set[tuple[bytes, Path]]:
        """By arguments and folder, since up to 0.15 one invocation is two processes, and more with built-in plugins."""
        found = set()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # It has ended, or is another user's.
                if int(process.name) != os.getpid() and any(map(self._is_open_to_write, (process / "fd").iterdir())):
                    found.add(((process / "cmdline").read_bytes(), (process / "cwd").readlink()))
        return {(line, folder) for line, folder in found if b"internal-plugin" not in line and b"provider-" not in line}

    def _is_open_to_write(self, descriptor: Path) -> bool:
        with suppress(OSError):
            return descriptor.readlink() == self._log and bool(descriptor.lstat().st_mode & 0o200)
        return False
