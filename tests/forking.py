"""Runs `etl` in a process of its own, forked from a server that has done the imports and nothing else.

The process first takes a step that makes trouble for it, such as `files_up_to(100)`.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
from functools import partial
from pathlib import Path
from subprocess import CompletedProcess

from pipeline.cli import main

# None of them starts the threads of polars or DuckDB, which a fork would lose.
IMPORTED = [
    "pipeline.cli",
    "pipeline.ingestion.coordinator",
    "pipeline.ingestion.in_memory",
    "pipeline.ingestion.ingest",
    "pyarrow.parquet",
    "pydantic.main",
    "pydantic.type_adapter",
    "pydantic.types",
]
_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(IMPORTED)


def files_up_to(size):
    """A write past this size fails, as on a full disk."""
    return partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))


def signalled(number, function, count):
    """The process gets this signal just before it calls that function of `os` for the count-th time."""
    return partial(_signal_before, number, function, count)


def _signal_before(number, function, count):
    original = getattr(os, function)

    def counted(*args, **options):
        nonlocal count
        if (count := count - 1) == 0:
            os.kill(os.getpid(), number)
        return original(*args, **options)

    setattr(os, function, counted)


def run(command, step, env, cwd):
    """As `subprocess.run` does, with no input and the output captured."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = _SERVER.Process(target=_become, args=(command, step, env, cwd, outputs))
        process.start()
        try:
            process.join(180)
            assert process.exitcode is not None, f"{command} is still running"
        finally:
            process.kill()
        return CompletedProcess(command, process.exitcode, *(path.read_text("utf-8") for path in outputs))


def _become(command, step, env, cwd, outputs):
    sys.argv = command
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    for stream, path in zip((sys.stdout, sys.stderr), outputs, strict=True):
        with path.open("w") as file:
            os.dup2(file.fileno(), stream.fileno())
    sys.dont_write_bytecode = True  # On a full disk, Python leaves cut files that later imports trip over.
    step()
    main()
