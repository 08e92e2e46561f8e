"""What a shim runs: one call of Terraform by a script, with a log, a console and an exit code of its own.

The script must notice nothing, so output, signals and the exit code pass through as they do for `etl record` itself.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from pipeline.recording import notes
from pipeline.recording.arguments import folder_of, program_of, subcommand_of
from pipeline.recording.invocation import Invocation
from pipeline.recording.private_folder import Logs
from pipeline.recording.private_log import PrivateLog
from pipeline.recording.script_console import list_printed
from pipeline.recording.shims import TOOL_VARIABLE, python_calling
from pipeline.recording.signals import die_of_signal, replace_process, start_detached
from pipeline.recording.user_log import LOG_VARIABLES, with_trace_log

# The stdout of any other subcommand is data that may be secret, as with `output -raw password` or `state pull`.
_STDOUT_IS_STORED_FOR = ("init", "validate", "plan", "apply", "destroy", "refresh", "import", "test")
_BANNER_BYTES = 1 << 16  # Terraform logs its version within this much of a log.
# A shell that reads Terraform's process id, waits for its stdin to close, and then runs its arguments with that id.
_GUARD = 'read id || exit; read _; exec "$@" "$id"'


def main(private: str, home: str, users_settings: str, tool: str, *arguments: str) -> NoReturn:
    """`private` is the recording's private folder, and `home` the working directory in which the recording began.

    `users_settings` is JSON: the `TF_LOG*` variables that the user had set then.
    """
    wrappers = os.environ[TOOL_VARIABLE].split(os.pathsep) if _is_called_by_wrapper(Path(private)) else []
    command = [_real_executable(tool, Path(private), wrappers), *arguments]
    os.environ[TOOL_VARIABLE] = os.pathsep.join([*wrappers, command[0]])
    if wrappers:
        _run_unrecorded(command)
    try:
        unit = os.path.relpath(folder_of(command), home.partition("/.terragrunt-cache/")[0])
        logs = Logs(Path(private))
        log = PrivateLog(logs.new_call(time.time_ns()))
        log.add(notes.started(program_of(command), True, None if unit == "." else unit))
        environment = _without_our_log_settings(Path(private), json.loads(users_settings))
        stores_stdout = subcommand_of(command) in _STDOUT_IS_STORED_FOR
        invocation = Invocation(log, environment, stores_stdout, on_printed=partial(list_printed, logs))
        guard = _start_guard(log)
        process = invocation.start(command)
    except OSError:
        _run_unrecorded(command)
    assert guard.stdin is not None
    with suppress(OSError):
        guard.stdin.write(b"%d\n" % process.pid)
    invocation.finish(invocation.wait(process))
    guard.kill()
    guard.wait()
    if process.returncode == -signal.SIGKILL:
        signal.raise_signal(signal.SIGKILL)
    die_of_signal(-process.returncode)
    sys.exit(process.returncode if process.returncode >= 0 else notes.SIGNAL_EXIT_BASE - process.returncode)


def _run_unrecorded(command: list[str]) -> NoReturn:
    """Runs it through a shell, so that a failure to start it is reported as the script's own shell would."""
    replace_process(["/bin/sh", "-c", 'exec "$0" "$@"', *command])


def _is_called_by_wrapper(private: Path) -> bool:
    """Whether the caller is a wrapper named `terraform`, such as a version manager's, that is being recorded already.

    A provisioner's call also comes from within a recorded invocation, but by then Terraform has logged its version.
    """
    log = Path(os.environ.get("TF_LOG_PATH", ""))
    with suppress(OSError):
        if TOOL_VARIABLE in os.environ and log.parent == private:
            with log.open("rb") as file:
                return b" version: " not in file.read(_BANNER_BYTES)
    return False


def _real_executable(tool: str, private: Path, wrappers: list[str]) -> str:
    """The executable that PATH gives without our shims. A wrapper that searches PATH wants the one after itself."""
    folders = [folder for folder in os.get_exec_path() if Path(folder).parent != private]
    found = [path for folder in folders if (path := shutil.which(tool, path=folder or "."))]
    if executable := next((path for path in found if path not in wrappers), None):
        return executable
    print(f"{tool}: command not found", file=sys.stderr)
    sys.exit(127)


def _without_our_log_settings(private: Path, users_settings: dict[str, str]) -> dict[str, str]:
    """The environment with the user's own `TF_LOG*` variables back in place. Those that the script has set stay."""
    log = Path(os.environ.get("TF_LOG_PATH", ""))
    if log.parent != private:
        return dict(os.environ)
    ours = with_trace_log(users_settings, log)
    return users_settings | {
        name: value for name, value in os.environ.items() if name not in LOG_VARIABLES or value != ours.get(name)
    }


def _start_guard(log: PrivateLog) -> subprocess.Popen[bytes]:
    """A script's `kill -9 $!` hits this process, which cannot pass it on. The guard outlives us, and does that."""
    command = ["/bin/sh", "-c", _GUARD, "sh", *python_calling(__name__, "kill_orphan"), str(log.path)]
    return start_detached(command, keeps_open=[log.running_lock])


def kill_orphan(log: str, process_id: str) -> None:
    """Run by the guard: kills the Terraform whose shim was killed, and notes that in its log."""
    with suppress(ProcessLookupError):
        os.kill(int(process_id), signal.SIGKILL)
    private = PrivateLog(Path(log))
    private.end_line()
    private.add(notes.exited(-signal.SIGKILL))
