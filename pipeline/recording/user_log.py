"""Writes the log that the user asked for with `TF_LOG` or `TF_LOG_PATH`.

Terraform has only one log, and we point that at our file with the level TRACE. So for `TF_LOG=INFO etl record ...` we
copy the records of INFO and above to stderr, or to the user's `TF_LOG_PATH`.
"""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from pipeline.recording.console import STDERR, write_all

LOG_VARIABLES = ("TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER", "TF_LOG_PATH")
_RANKS = {"TRACE": 0, "DEBUG": 1, "INFO": 2, "WARN": 3, "ERROR": 4, "OFF": 5, "": 5}
_LEVEL = "(?P<level>TRACE|DEBUG|INFO|WARN|ERROR)"
# 2026-01-02T03:04:05.000Z [WARN]  provider.terraform-provider-aws: slow
_TEXT_RECORD = re.compile(rf"\d{{4}}\S+(?: [\d:]+)? \[{_LEVEL}\] +(?P<provider>(?:unmanaged\.)?provider[.:])?".encode())
# {"@level":"warn","@message":"slow","@module":"aws"}. Any module but core's `backend` and `cloud` is a provider's.
_JSON_RECORD = re.compile(rf'(?i)\{{(?=.*?"@level":"{_LEVEL}")(?P<provider>.*?"@module":"(?!backend|cloud))?'.encode())


def with_trace_log(environment: Mapping[str, str], path: Path) -> dict[str, str]:
    """The environment in which core and providers log everything to this file, as text or JSON as the user likes."""
    sides = {name: "TRACE" for name in ("TF_LOG_CORE", "TF_LOG_PROVIDER") if name in environment}
    level = "JSON" if _core_level(environment) == "JSON" else "TRACE"
    return {**environment, **sides, "TF_LOG": level, "TF_LOG_PATH": str(path)}


def _core_level(environment: Mapping[str, str]) -> str:
    """Terraform lets TF_LOG overrule TF_LOG_CORE, and TF_LOG_PROVIDER overrule TF_LOG."""
    return (environment.get("TF_LOG") or environment.get("TF_LOG_CORE", "")).upper()


class UserLog:
    def __init__(self, environment: Mapping[str, str], before_write: Callable[[bytes], None]) -> None:
        self._before_write = before_write
        provider_level = (environment.get("TF_LOG_PROVIDER") or environment.get("TF_LOG", "")).upper()
        # Terraform takes a word that is no level, as in `TF_LOG=1`, for TRACE.
        self._core, self._provider = (_RANKS.get(level, 0) for level in (_core_level(environment), provider_level))
        self._is_on = min(self._core, self._provider) < _RANKS["OFF"]
        self._unfinished, self._is_wanted = b"", True
        self._output = STDERR
        if path := environment.get("TF_LOG_PATH"):
            try:
                self._output = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
            except OSError as error:  # Terraform too says so, and logs to stderr.
                write_all(STDERR, os.fsencode(f"Error opening log file: {error}\n"))

    def add(self, logged: bytes) -> None:
        if self._is_on:
            whole, end, self._unfinished = (self._unfinished + logged).rpartition(b"\n")
            wanted = b"".join(line for line in (whole + end).splitlines(keepends=True) if self._wants(line))
            self._before_write(wanted)
            write_all(self._output, wanted)

    def finish(self) -> None:
        if self._wants(self._unfinished):
            write_all(self._output, self._unfinished)

    def _wants(self, line: bytes) -> bool:
        """A line with no level continues the record above it, and is written if that was."""
        if record := _TEXT_RECORD.match(line) or _JSON_RECORD.match(line):
            lowest = self._provider if record["provider"] else self._core
            self._is_wanted = _RANKS[record["level"].decode().upper()] >= lowest
        return self._is_wanted
