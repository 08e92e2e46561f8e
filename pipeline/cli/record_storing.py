"""The program of the process that masks and stores for `etl record`. `recording/storer.py` starts it.

It keeps `--keep-log` up to date until an order comes on stdin. If stdin closes instead, the recorder was killed, and
this process only completes the kept log.

It is run by its path, and imports the rest of `cli` only to word a failure. That saves 0.1 s of loading typer.
"""

import json
import os
import select
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import EtlError
from pipeline.ingestion.options import Options
from pipeline.ingestion.tuning import collect_rarely
from pipeline.present.text import inert
from pipeline.recording.private_folder import Logs, overlap_note
from pipeline.recording.storer import DONE, FAILED, ONLY_MASKED, STORE, StoringJob

if TYPE_CHECKING:
    from pipeline.ingestion.kept_log import KeptLog

_UPDATE_S = 0.4


def note(text: str) -> None:
    """Prints a line of the recorder's own."""
    with suppress(OSError):  # The terminal may be gone.
        os.write(sys.stderr.fileno(), os.fsencode(inert(f"etl: {text}") + "\n"))


def _note_failure(what: str, error: Exception) -> None:
    from pipeline.cli.common import described

    note(f"{what}: {described(error) or repr(error)}")


def main(job: StoringJob) -> int:
    collect_rarely()
    from pipeline.ingestion.kept_log import KeptLog

    for module in ("pipeline.ingestion.coordinator", "pipeline.present.recorded"):
        import_module(module)  # Now, while the command runs and the user is waiting anyway.
    logs = Logs(Path(job.private_folder))
    kept = KeptLog(logs, Path(job.keep_log), job.is_tool) if job.keep_log else None
    while kept and not select.select([sys.stdin], [], [], _UPDATE_S)[0]:
        kept = kept if _update(kept, is_last=False) else None
    order = os.read(sys.stdin.fileno(), 1)
    has_kept_log = kept is not None and _update(kept, is_last=True)
    if not order or (order == STORE and _store(job, logs, job.keep_log if has_kept_log else None)):
        return DONE
    return ONLY_MASKED if has_kept_log or _update(KeptLog(logs, logs.masked, job.is_tool), is_last=True) else FAILED


def _update(log: "KeptLog", is_last: bool) -> bool:
    """Returns whether it could be written."""
    try:
        log.update(is_last)
    except Exception as error:
        _note_failure("The masked log cannot be written", error)
        return False
    return True


def _store(job: StoringJob, logs: Logs, kept_log: str | None) -> bool:
    """Returns whether it succeeded. A kept log is itself what is stored, so it gives the same ids anywhere else."""
    from pipeline.ingestion.ingest import ingest_as, ingest_paths
    from pipeline.present.recorded import footer
    from pipeline.store.history import divergence_notice
    from pipeline.store.snapshots import Store

    tell: Callable[[str], None] = (lambda text: None) if job.is_quiet else note
    options = Options(notify=tell, labels=job.labels, lock_wait_s=job.wait_s)
    try:
        store = Store.at(job.store)
        if kept_log:
            summary = ingest_paths([kept_log], store, options)
        else:
            summary = ingest_as(job.source_name, logs.join(), store, options)
        if notice := divergence_notice(store, job.program):
            tell(notice)
        if summary.failed:
            raise EtlError(summary.failed[0][1])
    except Exception as error:
        _note_failure("The run is not stored", error)
        return False
    if any(map(overlap_note, logs.all())):
        tell(
            "Some invocations ran at the same time and were not called through PATH, so they share a log and cannot "
            "be told apart. They are stored as one run. Call `terraform` or `tofu` by its bare name."
        )
    if summary.skipped:
        tell(f"Nothing is stored: {summary.skipped[0][1]}")
    elif not job.is_quiet:
        try:
            for line in footer(store.connect(), kept_log or job.source_name, job.command_line):
                note(line)
        except Exception as error:
            _note_failure("The run is stored, but cannot be described", error)
    return True


if __name__ == "__main__":
    os._exit(main(StoringJob(*json.loads(sys.argv[1]))))  # Unloading the libraries would only keep the user waiting.
