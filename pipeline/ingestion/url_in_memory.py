"""Reads an issue with its linked logs, a gist or an attachment as an ingest would, and stores nothing: for triage."""

from collections.abc import Callable
from contextlib import closing

from duckdb import DuckDBPyConnection

from pipeline.errors import EtlError
from pipeline.github.client import Client, FetchError
from pipeline.github.files import Fetcher
from pipeline.github.issues import one_issue
from pipeline.github.targets import as_export, explained, files_named
from pipeline.github.urls import IssuePage, Repository, named_by
from pipeline.ingestion import linked_logs
from pipeline.ingestion.batches import Batch
from pipeline.ingestion.exports import issue_row, link_rows
from pipeline.ingestion.in_memory import frames_of, setup_for, tables_of_inputs
from pipeline.read.limits import Limits
from pipeline.store import catalog
from pipeline.tables.sources import ISSUES, LINKED_LOGS


def tables_at(url: str, rules: str, notify: Callable[[str], None]) -> DuckDBPyConnection:
    host, target = named_by(url)
    if isinstance(target, Repository):
        raise EtlError(f"{target.url} is a whole tracker. Triage one of its issues, or `etl ingest` it.")
    with closing(Client(host, notify)) as client:
        try:
            if isinstance(target, IssuePage):
                return _tables_of_issue(client, target, rules)
            return tables_of_inputs(files_named(client, target, Limits()), rules)
        except FetchError as error:
            raise EtlError(f"{target.url}: {explained(error, client, target)}") from None


def _tables_of_issue(client: Client, page: IssuePage, rules: str) -> DuckDBPyConnection:
    """A link that cannot be read is named, and the rest is triaged."""
    setup = setup_for(rules)
    text = Batch(as_export([one_issue(client, page.repository, page.number)]), setup)()
    (find,) = text.finds
    status = text.parsed.statuses[find.source_id]
    if find.issue is None or status.name == "failed":
        raise EtlError(f"{page.url}: {status.reason}")
    reports, rows = [text], []
    logs = {find.source_id} if status.name == "ingested" else set()
    targets = linked_logs.by_target(client.host, link_rows(find.issue, []))
    for fetched in linked_logs.fetch_all(Fetcher(client, Limits()), targets):
        report, files = linked_logs.parse([fetched], setup, logs)
        reports.append(report)
        rows += files
        logs |= {file["source_id"] for file in files} - {None}
    for row in rows:
        if row["status"] in ("gone", "failed") or (row["status"] == "not_followed" and not logs):
            client.notify(f"Not read: {row['linked_file']}: {row['reason']}")
    if not logs:
        raise EtlError(f"{page.url}: {status.reason}")
    issues = ISSUES.frame([issue_row(find.issue, find.location.path)])
    return catalog.InMemory().filled_with(
        frames_of(reports) | {ISSUES.name: issues, LINKED_LOGS.name: LINKED_LOGS.frame(rows)}
    )
