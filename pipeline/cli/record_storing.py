"""The process that masks and stores for `etl record`, so that not even a crash in that work changes its exit code.

It starts with the command, and loads its libraries meanwhile. Then it keeps `--keep-log` up to date until it gets an
order on stdin. If that closes instead, the recorder was killed, and all that is left to do is to complete the kept log.
"""

import json
import os
import select
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from pipeline.cli.common import described, program, warn_of_divergence
from pipeline.errors import EtlError
from pipeline.ingestion.options import Options
from pipeline.ingestion.tuning import collect_rarely
from pipeline.present.text import inert
from pipeline.recording.console import PAUSE_S
from pipeline.recording.private_folder import Logs, PrivateFolder, overlap_note
from pipeline.recording.signals import Signals

STORE, MASK = b"s", b"m"
# Its exit codes, but for 0: the run is stored and the kept log whole, or there is nothing to store.
ONLY_MASKED, FAILED = 10, 11
_UPDATE_S = 0.4


class Job(NamedTuple):
    folder: str
    name: str  # Of the source, unless the log is kept.
    is_tool: bool
    keep_log: str | None
    store: str | None
    labels: dict[str, str]
    wait_s: float
    is_quiet: bool

    @property
    def store_flag(self) -> list[str]:
        return ["--store", self.store] if self.store else []


def note(text: str) -> None:
    with suppress(OSError):  # The terminal may be gone.
        os.write(sys.stderr.fileno(), os.fsencode(inert(f"etl: {text}") + "\n"))


class Storer:
    """The recorder's side of that process."""

    def __init__(self, job: Job, logs: PrivateFolder) -> None:
        self._job, self._logs = job, logs
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        # In a session of its own, it gets no signal that is meant for the command, not even a CI job's SIGKILL.
        return subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()", json.dumps(self._job)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[self._logs.lease],
            start_new_session=True,
        )

    def carry_out(self, order: bytes, signals: Signals) -> int | None:
        """Its exit code, or None if a signal to us cut it short."""
        try:
            if self._process.poll() is not None:
                self._process = self._start()
            assert self._process.stdin is not None
            self._process.stdin.write(order)
        except OSError as error:
            note(f"The run is not stored: {error}")
            return FAILED
        while self._process.returncode is None:
            if signals.taken():
                self.stop()  # The store keeps its last commit.
                return None
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(PAUSE_S)
        return self._process.returncode

    def stop(self) -> None:
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def main() -> None:
    collect_rarely()
    from pipeline.ingestion.kept_log import KeptLog

    job = Job(*json.loads(sys.argv[1]))
    logs = Logs(Path(job.folder))
    kept = KeptLog(logs, Path(job.keep_log), job.is_tool) if job.keep_log else None

    def updated(log: KeptLog, is_last: bool) -> KeptLog | None:
        try:
            log.update(is_last)
        except Exception as error:
            note(f"The masked log cannot be written: {described(error) or repr(error)}")
            return None
        return log

    for module in ("pipeline.ingestion.coordinator", "pipeline.present.recorded"):
        import_module(module)
    while kept and not select.select([sys.stdin], [], [], _UPDATE_S)[0]:
        kept = updated(kept, False)
    order = os.read(sys.stdin.fileno(), 1)
    kept = kept and updated(kept, True)
    if not order or (order == STORE and _is_stored(job, logs, job.keep_log if kept else None)):
        os._exit(0)  # Unloading the libraries would only keep the user waiting.
    if not kept:
        kept = updated(KeptLog(logs, logs.masked, job.is_tool), True)
    os._exit(ONLY_MASKED if kept else FAILED)


def _is_stored(job: Job, logs: Logs, kept_log: str | None) -> bool:
    """A kept log is what gets stored, so that ingesting it anywhere gives the same ids."""
    from pipeline.ingestion.ingest import ingest_as, ingest_paths
    from pipeline.present.recorded import footer
    from pipeline.store.snapshots import Store

    tell = (lambda text: None) if job.is_quiet else note
    options = Options(notify=tell, labels=job.labels, lock_wait_s=job.wait_s)
    try:
        store = Store.at(job.store)
        summary = (
            ingest_paths([kept_log], store, options) if kept_log else ingest_as(job.name, logs.join(), store, options)
        )
        warn_of_divergence(store, tell)
        if summary.failed:
            raise EtlError(summary.failed[0][1])
    except Exception as error:
        note(f"The run is not stored: {described(error) or repr(error)}")
        return False
    if any(map(overlap_note, logs.all())):
        note(
            "Some invocations ran at the same time and were not called through PATH, so they share a log and cannot "
            "be told apart. They are stored as one run. Call `terraform` or `tofu` by its bare name."
        )
    if summary.skipped:
        tell(f"Nothing is stored: {summary.skipped[0][1]}")
    elif not job.is_quiet:
        try:
            for line in footer(
                store.connect(), kept_log or job.name, lambda *words: shlex.join([program(), *words, *job.store_flag])
            ):
                note(line)
        except Exception as error:
            note(f"The run is stored, but cannot be described: {described(error) or repr(error)}")
    return True
