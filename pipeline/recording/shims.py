"""Puts shims first on the command's PATH: scripts named `terraform` and `tofu`, which run `call.py`."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from pipeline.recording.arguments import is_tool
from pipeline.recording.user_log import LOG_VARIABLES

# Lists the executables that have been run for the current invocation: the real tool, or the wrappers that lead to it.
TOOL_VARIABLE = "ETL_RECORDED_TOOL"
_TOOLS = ("terraform", "tofu")
# How Terragrunt is told to call another executable than the one on PATH.
_TF_PATH_VARIABLES = ("TG_TF_PATH", "TERRAGRUNT_TFPATH")
_TF_PATH_FLAGS = ("--tf-path", "--terragrunt-tfpath")


def python_calling(module: str, function: str) -> list[str]:
    """A command that calls this function with the arguments that follow. `-S` skips site packages, to start sooner."""
    root = str(Path(__file__).parents[2])
    script = f"import sys; sys.path.append({root!r}); from {module} import {function}; {function}(*sys.argv[1:])"
    return [sys.executable, "-I", "-S", "-c", script]


def with_shims(
    command: Sequence[str], environment: Mapping[str, str], private: Path
) -> tuple[list[str], dict[str, str]]:
    """Writes the shims into the private folder. Returns the command and environment that use them."""
    users_settings = json.dumps({name: environment[name] for name in LOG_VARIABLES if name in environment})
    call = [*python_calling("pipeline.recording.call", "main"), str(private), str(Path.cwd()), users_settings]

    def write_shim(tool: str, folder: str) -> Path:
        path = private / folder / Path(tool).name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join([*call, tool])} "$@"\n'))
        path.chmod(0o700)
        return path

    def shim_for_tf_path(tool: str, folder: str) -> str:
        needs_shim = tool not in _TOOLS and shutil.which(tool)
        path = write_shim(str(Path(tool).absolute()) if "/" in tool else tool, folder) if needs_shim else None
        return str(path) if path and os.access(path, os.X_OK) else tool  # $TMPDIR may be mounted noexec.

    words, changed = list(command), {name: value for name, value in environment.items() if name != TOOL_VARIABLE}
    if is_tool(command) and (executable := shutil.which(command[0])):
        words[0] = changed[TOOL_VARIABLE] = executable  # It is recorded directly, so it must not find our shim.
    if shims := [write_shim(tool, "bin") for tool in _TOOLS if shutil.which(tool)]:
        changed["PATH"] = os.pathsep.join([str(shims[0].parent), *os.get_exec_path(environment)])
    changed |= {name: shim_for_tf_path(changed[name], name) for name in _TF_PATH_VARIABLES if changed.get(name)}
    for index, word in enumerate(command):
        flag, equals, value = word.partition("=")
        if flag in _TF_PATH_FLAGS and equals:
            words[index] = f"{flag}={shim_for_tf_path(value, 'flag')}"
        elif index and command[index - 1] in _TF_PATH_FLAGS:
            words[index] = shim_for_tf_path(word, "flag")
    return words, changed
