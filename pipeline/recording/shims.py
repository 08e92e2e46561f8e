"""Puts scripts named `terraform` and `tofu` first on the command's PATH. Each calls the real one through `call.py`."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from pipeline.recording.arguments import is_tool
from pipeline.recording.own_log import SETTINGS

RUNNING = "ETL_RECORDED_TOOL"  # The executables that were run for the invocation at hand.
_TOOLS = ("terraform", "tofu")
# How Terragrunt is told to call another executable than the one on PATH.
_VARIABLES = ("TG_TF_PATH", "TERRAGRUNT_TFPATH")
_FLAGS = ("--tf-path", "--terragrunt-tfpath")


def python_calling(module: str, function: str) -> list[str]:
    """The start of a command line. Python starts sooner without its site packages, and we need none."""
    root = str(Path(__file__).parents[2])
    script = f"import sys; sys.path.append({root!r}); from {module} import {function}; {function}(*sys.argv[1:])"
    return [sys.executable, "-I", "-S", "-c", script]


def with_shims(
    command: Sequence[str], environment: Mapping[str, str], private: Path
) -> tuple[list[str], dict[str, str]]:
    """The command and environment to run instead."""
    users_settings = json.dumps({name: environment[name] for name in SETTINGS if name in environment})
    call = [*python_calling("pipeline.recording.call", "main"), str(private), str(Path.cwd()), users_settings]

    def shim(tool: str, folder: str) -> Path:
        path = private / folder / Path(tool).name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join([*call, tool])} "$@"\n'))
        path.chmod(0o700)
        return path

    def instead_of(tool: str, folder: str) -> str:
        is_missed = tool not in _TOOLS and shutil.which(tool)
        path = shim(str(Path(tool).absolute()) if "/" in tool else tool, folder) if is_missed else None
        return str(path) if path and os.access(path, os.X_OK) else tool  # $TMPDIR may forbid running it.

    words, changed = list(command), {name: value for name, value in environment.items() if name != RUNNING}
    if is_tool(command) and (executable := shutil.which(command[0])):
        words[0] = changed[RUNNING] = executable
    if shims := [shim(tool, "bin") for tool in _TOOLS if shutil.which(tool)]:
        changed["PATH"] = os.pathsep.join([str(shims[0].parent), *os.get_exec_path(environment)])
    changed |= {name: instead_of(changed[name], name) for name in _VARIABLES if changed.get(name)}
    for index, word in enumerate(command):
        flag, equals, value = word.partition("=")
        if flag in _FLAGS and equals:
            words[index] = f"{flag}={instead_of(value, 'flag')}"
        elif index and command[index - 1] in _FLAGS:
            words[index] = instead_of(word, "flag")
    return words, changed
