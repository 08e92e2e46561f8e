"""Runs `etl` in a process of its own, forked from a server that has done the imports and nothing else."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

from pipeline.cli import main

# None of them starts the threads of polars or DuckDB, which a fork would lose.
IMPORTED = [
    "pipeline.cli",
    "pipeline.ingestion.in_memory",
    "pipeline.ingestion.ingest",
    "pipeline.ingestion.rebuild",
    "pipeline.analysis.profile.differences",
    "pipeline.present.results",
    "pipeline.analysis.triage.requests",
    "pyarrow.parquet",
    "pydantic.main",
    "pydantic.type_adapter",
    "pydantic.types",
]
_SERVER = multiprocessing.get_context("forkserver")
_SERVER.set_forkserver_preload(IMPORTED)


def run(command, *, env, timeout, cwd=None):
    """As `subprocess.run` does, with no input and the output captured."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = _SERVER.Process(target=_become, args=(list(map(str, command)), env, cwd or Path.cwd(), outputs))
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, f"{command} is still running after {timeout} s"
        finally:
            process.kill()
        return CompletedProcess(command, process.exitcode, *(path.read_text("utf-8") for path in outputs))


def _become(command, env, cwd, outputs):
    sys.argv = command
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    for stream, path in zip((sys.stdout, sys.stderr), outputs, strict=True):
        with path.open("w") as file:
            os.dup2(file.fileno(), stream.fileno())
    main()
