"""`etl record`: runs a command, stores its run, and ends as the command did."""

from __future__ import annotations

import os
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from pipeline.cli.common import LabelOption, StoreOption, described, labels_of, program, warn_of_divergence
from pipeline.errors import EtlError
from pipeline.ingestion.options import Options
from pipeline.present.text import inert

if TYPE_CHECKING:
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
) -> None:
    """Run a command as usual, and store its TRACE log and console. The exit code is the command's.

    Example: etl record --label env=prod -- terraform apply
    """
    options = Options(notify=_note, labels=labels_of(label), lock_wait_s=wait)
    from pipeline.recording.recording import Recording
    from pipeline.recording.signals import die_of

    try:
        recording = Recording(command)
    except Exception as error:
        _note(f"This run is not recorded: {error}")
        _become(command)
    try:
        code = recording.run()
    except OSError as error:
        recording.log.delete()
        _cannot_start(command, error)

    if _is_dealt_with(recording, store, options):
        recording.log.delete()
    else:
        recording.log.keep()
        flags = [word for pair in label or [] for word in ("--label", pair)] + _store_flag(store)
        again = shlex.join([program(), "ingest", str(recording.log.path), *flags])
        _note(f"The log is kept at {recording.log.path}, and its secrets are NOT masked. Store it, then delete it:")
        _note(f"  {again}")
    die_of(-code)
    raise typer.Exit(code if code >= 0 else _KILLED - code)


def _note(text: str) -> None:
    with suppress(OSError):  # The terminal may be gone.
        os.write(sys.stderr.fileno(), os.fsencode(inert(f"etl: {text}") + "\n"))


def _store_flag(store: Path | None) -> list[str]:
    return ["--store", str(store)] if store else []


def _become(command: Sequence[str]) -> NoReturn:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(command[0], list(command))
    except OSError as error:
        _cannot_start(command, error)


def _cannot_start(command: Sequence[str], error: OSError) -> NoReturn:
    _note(f"{command[0]} cannot be run: {error.strerror}")
    raise typer.Exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE)


def _is_dealt_with(recording: Recording, store: Path | None, options: Options) -> bool:
    """Stores the log in another process, so that not even a crash or a lack of memory there changes our exit code."""
    import multiprocessing

    from pipeline.recording.console import PAUSE_S

    if failure := recording.log.failure:
        _note(f"The log is not complete: {failure}")
    storing = multiprocessing.get_context("fork").Process(target=_store, args=(recording.log.path, store, options))
    try:
        storing.start()
    except OSError as error:
        _note(f"The run is not stored: {error}")
        return False
    while storing.exitcode is None:
        if recording.signals.taken():
            storing.kill()  # The store keeps its last commit.
        storing.join(PAUSE_S)
    if storing.exitcode < 0:
        _note("Storing the run was interrupted.")
    return storing.exitcode == 0


def _store(log: Path, path: Path | None, options: Options) -> None:
    from pipeline.ingestion.ingest import ingest_paths
    from pipeline.store.snapshots import Store

    try:
        if not log.stat().st_size:
            _note("Nothing is stored: the command wrote no log.")
            return
        store = Store.at(path)
        summary = ingest_paths([log], store, options)
        warn_of_divergence(store, _note)
        if summary.failed:
            raise EtlError(summary.failed[0][1])
    except Exception as error:
        _note(f"The run is not stored: {described(error) or repr(error)}")
        sys.exit(1)
    if summary.skipped:
        _note(f"Nothing is stored: {summary.skipped[0][1]}")
        return
    try:
        from pipeline.present.recorded import verdicts

        for line in verdicts(store.connect(), log, lambda *words: shlex.join([program(), *words, *_store_flag(path)])):
            _note(line)
    except Exception as error:
        _note(f"The run is stored, but cannot be described: {described(error) or repr(error)}")
