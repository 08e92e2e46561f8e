"""Fetches and parses what issues link to, and says what became of each link."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from pipeline.github.client import FetchError, HostError
from pipeline.github.files import Fetcher, is_media
from pipeline.github.urls import File, Gist, Host
from pipeline.ingestion.batches import Batch, BatchReport, Setup
from pipeline.ingestion.free_text import masked
from pipeline.ingestion.parser import SourceStatus
from pipeline.read.inputs import Input
from pipeline.scan.secrets import MASK
from pipeline.store.querying import Record

_MOST_FAULTS_IN_A_ROW = (
    5  # After this many, the host is taken to be down, and the other links wait for the next ingest.
)
_NOT_FOUND = "not found: it was deleted, or is private"


class Fetched(NamedTuple):
    """The result of fetching one gist or attachment."""

    links: list[Record]  # The rows of `linked_logs` that lead to it, from any issue and in any spelling.
    files: list[Input]
    status: str = "skipped"  # What became of it, if it gave no files.
    reason: str = "it holds only images or videos"


def by_target(host: Host, rows: Iterable[Record]) -> dict[Gist | File | None, list[Record]]:
    """Groups links by what they lead to, so that each is fetched once. Those that we do not follow are under None."""
    targets = defaultdict(list)
    for row in {(row["issue"], row["url"]): row for row in rows}.values():
        targets[host.link(row["url"])].append(row)
    return targets


def fetch_all(fetcher: Fetcher, targets: dict[Gist | File | None, list[Record]]) -> Iterator[Fetched]:
    faults, last_fault = 0, ""
    for target, links in targets.items():
        if target is None:
            yield Fetched(links, [], "not_followed", "not a gist or an attachment on the tracker's own host")
        elif MASK in target.url:
            yield Fetched(links, [], "not_followed", "a secret in the link was masked")
        elif isinstance(target, File) and is_media(target.url):
            yield Fetched(links, [], "not_followed", "an image or a video")
        elif faults >= _MOST_FAULTS_IN_A_ROW:
            yield Fetched(links, [], "failed", last_fault)
        else:
            try:
                fetched, faults = Fetched(links, fetcher.files_at(target)), 0
            except FetchError as error:
                faults, last_fault = faults + 1 if isinstance(error, HostError) else 0, str(error)
                fetched = Fetched(links, [], *(("gone", _NOT_FOUND) if error.is_gone else ("failed", str(error))))
            yield fetched


def parse(fetched: Sequence[Fetched], setup: Setup, known: Collection[str]) -> tuple[BatchReport, list[Record]]:
    """Parses the files, except the sources in `known`. Returns the report, and the new rows of `linked_logs`."""
    report = Batch([file for one in fetched for file in one.files], setup, frozenset(known))()
    by_input = defaultdict(list)
    for find in report.finds:
        status = report.parsed.statuses.get(find.source_id, SourceStatus("ingested", None))
        by_input[find.input].append(
            {
                "status": status.name,
                "reason": status.reason,
                "source_id": find.source_id if status.name == "ingested" else None,
                "linked_file": find.location.path,
            }
        )
    rows = []
    for one in fetched:
        files = [file for item in one.files for file in by_input[item]]
        for link in one.links:
            nothing = {"status": one.status, "reason": one.reason, "source_id": None, "linked_file": link["url"]}
            rows += [link | file for file in files or [nothing]]
    return report, masked(rows)
