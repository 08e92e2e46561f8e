"""`etl record`: runs a command, stores its runs, and ends as the command did."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from pipeline.cli.common import LabelOption, StoreOption, labels_of, program

if TYPE_CHECKING:
    from pipeline.recording.recording import Recording
    from pipeline.recording.storer import Storer, StoringJob

_NOT_EXECUTABLE, _NOT_FOUND = 126, 127  # A shell's exit codes for a command that it cannot start.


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
    from pipeline.cli import record_storing
    from pipeline.recording.arguments import folder_of, is_tool, program_of
    from pipeline.recording.labels import known_labels
    from pipeline.recording.notes import SIGNAL_EXIT_BASE
    from pipeline.recording.recording import Recording
    from pipeline.recording.signals import die_of_signal, replace_process
    from pipeline.recording.storer import Storer, StoringJob

    labels, kept = labels_of(label), _writable(keep_log) if keep_log else None
    try:
        recording = Recording(command, known_labels(folder_of(command)) | labels)
        job = StoringJob(
            private_folder=str(recording.logs.folder),
            source_name=_source_name(command),
            is_tool=is_tool(command),
            keep_log=kept,
            store=str(store) if store else None,
            labels=labels,
            wait_s=wait,
            is_quiet=quiet,
            program=program(),
        )
        storer = Storer(record_storing.__file__, job, recording.logs)
    except Exception as error:
        record_storing.note(f"This run is not recorded: {error}")
        try:
            replace_process(command)
        except OSError as failure:
            _cannot_start(command, failure)
    try:
        code = recording.run()
    except OSError as error:
        storer.stop()
        recording.logs.delete()
        _cannot_start(command, error)

    if recording.console.has_left_out and not quiet:
        record_storing.note(
            f"Terraform's runs are stored. The rest of {program_of(command)}'s output is not, as it may hold secrets."
        )
    _store(recording, storer, job)
    die_of_signal(-code)
    raise typer.Exit(code if code >= 0 else SIGNAL_EXIT_BASE - code)


def _writable(file: Path) -> str:
    """The kept log's absolute path. A bad one is refused before the command starts, not after its log is lost."""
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


def _store(recording: Recording, storer: Storer, job: StoringJob) -> None:
    """If storing fails or is interrupted, a masked log is left for the user to ingest later."""
    from pipeline.cli.record_storing import note
    from pipeline.recording.storer import DONE, FAILED, MASK, ONLY_MASKED, STORE

    logs = recording.logs
    if failure := recording.log.failure:
        note(f"The log is not complete: {failure}")
    try:
        result = storer.carry_out(STORE, recording.signals)
        if result not in (DONE, ONLY_MASKED, FAILED):
            note("Storing the run was interrupted. Its log is being masked; interrupt again to drop it.")
            result = storer.carry_out(MASK, recording.signals)
    except OSError as error:
        note(f"The run is not stored: {error}")
        result = FAILED
    if result in (DONE, None):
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
    note(f"  {job.command_line('ingest', left, *flags)}")
