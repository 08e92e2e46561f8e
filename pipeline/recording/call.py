"""Stands between a script and one call of Terraform, to give that call a log, a console and an exit code of its own.

The caller must notice nothing: output, signals and the exit code pass through as they do for `etl record` itself.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from pipeline.recording import notes
from pipeline.recording.arguments import folder_of, program_of, subcommand_of
from pipeline.recording.invocation import Invocation
from pipeline.recording.own_log import SETTINGS, traced
from pipeline.recording.private_folder import Logs
from pipeline.recording.private_log import PrivateLog
from pipeline.recording.shims import RUNNING, python_calling
from pipeline.recording.signals import become, die_of

# What the others print is data for the caller, such as `output -raw password` or `state pull`, and is never stored.
_PRINT_FOR_PEOPLE = ("init", "validate", "plan", "apply", "destroy", "refresh", "import", "test")
_BANNER_BYTES = 1 << 16


def main(private: str, home: str, users_settings: str, tool: str, *arguments: str) -> NoReturn:
    """`home` is the folder that the recording began in."""
    wrappers = os.environ[RUNNING].split(os.pathsep) if _is_passed_on(Path(private)) else []
    command = [_executable(tool, Path(private), wrappers), *arguments]
    os.environ[RUNNING] = os.pathsep.join([*wrappers, command[0]])
    if wrappers:
        _run_unrecorded(command)
    try:
        unit = os.path.relpath(folder_of(command), home.partition("/.terragrunt-cache/")[0])
        log = PrivateLog(Logs(Path(private)).new_call(time.time_ns()))
        log.add(notes.started(program_of(command), True, None if unit == "." else unit))
        environment = _as_the_user_set_it(Path(private), json.loads(users_settings))
        invocation = Invocation(log, environment, keeps_stdout=subcommand_of(command) in _PRINT_FOR_PEOPLE)
        guard = _start_guard(log)
        process = invocation.start(command)
    except OSError:
        _run_unrecorded(command)
    assert guard.stdin is not None
    with suppress(OSError):
        guard.stdin.write(b"%d" % process.pid)
    invocation.finish(invocation.wait(process))
    guard.kill()
    guard.wait()
    if process.returncode == -signal.SIGKILL:
        signal.raise_signal(signal.SIGKILL)
    die_of(-process.returncode)
    sys.exit(process.returncode if process.returncode >= 0 else notes.KILLED - process.returncode)


def _run_unrecorded(command: list[str]) -> NoReturn:
    """Through a shell, which says why it cannot be run just as the caller's would."""
    become(["/bin/sh", "-c", 'exec "$0" "$@"', *command])


def _is_passed_on(private: Path) -> bool:
    """Whether the caller is a wrapper that is itself named `terraform`, as version managers have.

    It is being recorded already. A provisioner's call differs in that its Terraform has logged a banner by then.
    """
    log = Path(os.environ.get("TF_LOG_PATH", ""))
    with suppress(OSError):
        if RUNNING in os.environ and log.parent == private:
            with log.open("rb") as file:
                return b" version: " not in file.read(_BANNER_BYTES)
    return False


def _executable(tool: str, private: Path, wrappers: list[str]) -> str:
    """What the caller would have found without us. A wrapper that looks along PATH does not mean itself."""
    folders = [folder for folder in os.get_exec_path() if Path(folder).parent != private]
    found = [path for folder in folders if (path := shutil.which(tool, path=folder or "."))]
    if executable := next((path for path in found if path not in wrappers), None):
        return executable
    print(f"{tool}: command not found", file=sys.stderr)
    sys.exit(127)


def _as_the_user_set_it(private: Path, users_settings: dict[str, str]) -> dict[str, str]:
    """Takes back the TF_LOG settings that are ours. Those that a script has made since then stand."""
    log = Path(os.environ.get("TF_LOG_PATH", ""))
    if log.parent != private:
        return dict(os.environ)
    ours = traced(users_settings, log)
    return users_settings | {
        name: value for name, value in os.environ.items() if name not in SETTINGS or value != ours.get(name)
    }


def _start_guard(log: PrivateLog) -> subprocess.Popen[bytes]:
    command, nowhere = [*python_calling(__name__, "guard"), str(log.path)], subprocess.DEVNULL
    return subprocess.Popen(
        command, 0, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, pass_fds=[log.held], start_new_session=True
    )


def guard(log: str) -> None:
    """The caller's `kill -9` reaches only us, and cannot be passed on. This process outlives us to do that."""
    if process_id := sys.stdin.read():
        with suppress(ProcessLookupError):
            os.kill(int(process_id), signal.SIGKILL)
        private = PrivateLog(Path(log))
        private.end_line()
        private.add(notes.exited(-signal.SIGKILL))
