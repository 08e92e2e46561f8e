"""`etl record`: runs a command, stores its runs, and ends as the command did."""

from __future__ import annotations

import os
import shlex
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from pipeline.cli.common import LabelOption, StoreOption, labels_of, program

if TYPE_CHECKING:
    from pipeline.cli.record_storing import Job, Storer
    from pipeline.recording.recording import Recording

# As a shell has them.
_NOT_EXECUTABLE, _NOT_FOUND, _KILLED = 126, 127, 128


def record(
    command: Annotated[
        list[str], typer.Argument(metavar="COMMAND", help="Terraform, OpenTofu, or a program that calls one.")
    ],
    label: LabelOption = None,
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Wait this long for a store that another writer has locked.")
    ] = 15,
    store: StoreOption = None,
    keep_log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the masked log to this file, as the run goes.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Print nothing of our own, unless storing fails.")] = False,
) -> None:
    """Run a command as usual, and store its TRACE log and console. The exit code is the command's.

    Example: etl record --label env=prod -- terraform apply
    """
    from pipeline.cli.record_storing import Job, Storer, note
    from pipeline.recording.arguments import folder_of, is_tool
    from pipeline.recording.labels import known_labels
    from pipeline.recording.recording import Recording
    from pipeline.recording.signals import become, die_of

    labels, kept = labels_of(label), _writable(keep_log) if keep_log else None
    try:
        recording = Recording(command, known_labels(folder_of(command)) | labels)
        folder, name = str(recording.logs.folder), _source_name(command)
        job = Job(folder, name, is_tool(command), kept, str(store) if store else None, labels, wait, quiet)
        storer = Storer(job, recording.logs)
    except Exception as error:
        note(f"This run is not recorded: {error}")
        try:
            become(command)
        except OSError as failure:
            _cannot_start(command, failure)
    try:
        code = recording.run()
    except OSError as error:
        storer.stop()
        recording.logs.delete()
        _cannot_start(command, error)

    _store(recording, storer, job)
    die_of(-code)
    raise typer.Exit(code if code >= 0 else _KILLED - code)


def _writable(file: Path) -> str:
    """Refuses before the command has done anything, rather than lose its log afterwards."""
    path = file.resolve()
    if path.exists() and not path.is_file():
        raise typer.BadParameter(f"{file} is not a regular file.", param_hint="--keep-log")
    if path == Path(os.environ.get("TF_LOG_PATH", "")).resolve():
        raise typer.BadParameter(f"{file} is also TF_LOG_PATH, which is not masked.", param_hint="--keep-log")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise typer.BadParameter(f"{file} cannot be written: {error.strerror}.", param_hint="--keep-log") from error
    if not os.access(path.parent, os.W_OK):
        raise typer.BadParameter(f"{path.parent} cannot be written to.", param_hint="--keep-log")
    return str(path)


def _source_name(command: Sequence[str]) -> str:
    """Such as `<etl record: terraform apply, 2026-01-02 03:04:05 UTC, pid 7>`. Other arguments may be secrets."""
    from pipeline.recording.arguments import is_tool, program_of, subcommand_of

    words = " ".join(filter(None, [program_of(command), subcommand_of(command) if is_tool(command) else None]))
    return f"<etl record: {words}, {time.strftime('%Y-%m-%d %H:%M:%S', time.gmtime())} UTC, pid {os.getpid()}>"


def _cannot_start(command: Sequence[str], error: OSError) -> NoReturn:
    from pipeline.cli.record_storing import note

    note(f"{command[0]} cannot be run: {error.strerror}")
    raise typer.Exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE)


def _store(recording: Recording, storer: Storer, job: Job) -> None:
    """If that fails or is interrupted, a masked log is left to be ingested later."""
    from pipeline.cli.record_storing import FAILED, MASK, ONLY_MASKED, STORE, note

    logs = recording.logs
    if failure := recording.log.failure:
        note(f"The log is not complete: {failure}")
    result = storer.carry_out(STORE, recording.signals)
    if result not in (0, ONLY_MASKED, FAILED):
        note("Storing the run was interrupted. Its log is being masked; interrupt again to drop it.")
        result = storer.carry_out(MASK, recording.signals)
    if result in (0, None):
        logs.delete()
        return
    if result != ONLY_MASKED:
        logs.keep_only(logs.all())
        left = str(logs.folder)
        note(f"The log is kept at {left}, and its secrets are NOT masked. Store it, then delete it:")
    else:
        left = str(logs.masked) if logs.masked.exists() else str(job.keep_log)
        logs.keep_only([logs.masked]) if logs.masked.exists() else logs.delete()
        note(f"The log is kept at {left}, with its secrets masked. To store it:")
    flags = [word for key, value in job.labels.items() for word in ("--label", f"{key}={value}")]
    note(f"  {shlex.join([program(), 'ingest', left, *flags, *job.store_flag])}")
