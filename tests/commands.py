"""Runs `etl` as a user would, without paying a second for a new interpreter each time."""

import contextlib
import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import forking

from pipeline.cli import main

ETL = Path(sys.executable).with_name("etl")


def etl(*args, store=None, check=True, env=None, cwd=None, input="", afresh=False, forked=None):
    """Gives the exit code and the output, as `subprocess.run` does.

    The command runs in this process. If the test is about the process itself, there are two slower ways.
    `forked` is a step of forking.py, which a process of its own takes before it runs the command.
    `afresh` starts the installed program, and so does a PYTHONPATH in `env`.
    """
    command = list(map(str, [ETL, *args, *(["--store", store] if store else [])]))
    env = os.environ | (env or {})
    cwd = cwd or Path.cwd()
    if afresh or env.get("PYTHONPATH") != os.environ.get("PYTHONPATH"):
        done = subprocess.run(command, env=env, cwd=cwd, input=input, capture_output=True, text=True, timeout=180)
    elif forked:
        done = forking.run(command, forked, env, cwd)
    else:
        done = _run_here(command, env, cwd, input)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def _run_here(command, env, cwd, input):
    def temporary_file():
        return tempfile.TemporaryFile("w+", encoding="utf-8")

    with temporary_file() as stdin, temporary_file() as stdout, temporary_file() as stderr:
        stdin.write(input)
        stdin.seek(0)
        code = 0
        with (
            mock.patch.multiple(sys, argv=command, stdin=stdin, stdout=stdout, stderr=stderr),
            mock.patch.dict(os.environ, env, clear=True),
            mock.patch.object(gc, "freeze"),  # It is for a process that is about to end, and this one goes on.
            contextlib.chdir(cwd),
        ):
            try:
                main()
            except SystemExit as leaving:
                code = leaving.code or 0
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, code, stdout.read(), stderr.read())
