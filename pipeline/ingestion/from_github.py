"""Stores what a GitHub URL names: a whole tracker, one issue, a gist or an attachment.

Issues are read first, and their links are entered in `linked_logs` as not fetched yet. Then the links are fetched. Both
are committed as they arrive, so whatever stops an ingest, the store itself tells the next one what is left to do.
Most of the time goes into waiting for GitHub, so parsing is done in this process, without workers.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime

from pipeline.github import issues as api
from pipeline.github.client import Client, FetchError
from pipeline.github.files import Fetcher
from pipeline.github.targets import as_export, explained, files_named, warn_without_token
from pipeline.github.urls import File, Gist, Host, IssuePage, Repository
from pipeline.ingestion import linked_logs
from pipeline.ingestion.batches import Batch, Setup
from pipeline.ingestion.bookkeeper import Bookkeeper
from pipeline.ingestion.options import Options
from pipeline.ingestion.summary import Summary
from pipeline.read.content import Location
from pipeline.read.inputs import Input
from pipeline.settings import PARSER_VERSION, number_from_environment
from pipeline.store.ledger import Ledger
from pipeline.store.links import NOT_YET, is_due
from pipeline.store.querying import Record, grouped_by
from pipeline.store.writer import Writer

_ISSUES_AT_ONCE = 1000
_FILES_AT_ONCE = 100  # Each may be an open temporary file.
_REQUESTS_PER_ISSUE = 0.05  # A page has 100 issues, or 100 comments, of which an issue has about four.
# A link with several files is counted under the first of these that any of its files has.
_STATUS_ORDER = ("failed", "ingested", "skipped", "gone", "not_followed")


def ingest_url(
    host: Host, target: Repository | IssuePage | Gist | File, writer: Writer, options: Options, summary: Summary
) -> None:
    with closing(Client(host, options.notify)) as client:
        ingest = _GitHubIngest(client, writer, options, summary)
        try:
            if isinstance(target, Repository):
                ingest.read_tracker(target)
            elif isinstance(target, IssuePage):
                ingest.read_issue(target)
            else:
                ingest.enter_inputs(files_named(client, target, options.limits))
        except FetchError as error:
            summary.failed.append((target.url, explained(error, client, target)))
            ingest.commit_if_safe()
        except KeyboardInterrupt:
            ingest.commit_if_safe()
            raise
        else:
            ingest.commit()


class _GitHubIngest:
    def __init__(self, client: Client, writer: Writer, options: Options, summary: Summary) -> None:
        self._client, self._options, self._summary = client, options, summary
        self._ledger = Ledger(writer)
        self._setup = Setup(writer.rules, writer.staging, options.limits)
        self._interval, self._committed_at = number_from_environment("ETL_COMMIT_SECONDS", 30), time.monotonic()
        self._tracker: Record = {}  # Its row of `trackers`.
        # The issues and linked files that have arrived, and are not yet in the ledger.
        self._pages: list[api.IssueBatch] = []
        self._fetched: list[linked_logs.Fetched] = []
        self._has_entered_any = False
        self._is_editing_ledger = False  # If Ctrl-C comes then, the half-edited ledger must not be committed.
        client.before_waiting = self.commit_if_safe

    def read_tracker(self, repository: Repository) -> None:
        about = self._client.get_object(f"/repos/{repository.name}", "id", "full_name", "html_url")
        name, url = about["full_name"], about["html_url"]
        self._tracker = {"url": url, "repository_id": about["id"], "parser_version": PARSER_VERSION}
        since = self._read_until()
        total = None if since else self._highest_number(name)
        done = 0
        for page in self._pages_of(name, since):
            self._pages.append(page)
            done += page.listed
            self._options.on_count("Reading issues", done, total and max(total, done))
            self._flush_if_due(is_full=sum(len(page.issues) for page in self._pages) >= _ISSUES_AT_ONCE)
        self._enter_pending()
        issues = self._stored_issues()
        self._fetch_links([row for issue in issues for row in self._ledger.links[issue] if is_due(row)])
        self._label_logs_of(issues)

    def read_issue(self, page: IssuePage) -> None:
        """Fetches all its links afresh, also those that were gone or are stored already."""
        issue = api.one_issue(self._client, page.repository, page.number)
        self.enter_inputs(as_export([issue]))
        if (url := issue["html_url"]) in self._ledger.issues:
            self._fetch_links(self._ledger.links[url])

    def _read_until(self) -> datetime | None:
        """The time up to which earlier ingests read this tracker. None for a newer parser, which may find more logs.

        Also warns if the store has this repository under a name that it has since lost.
        """
        url, site = self._tracker["url"], self._tracker["url"].rsplit("/", 2)[0]
        for old, row in self._ledger.trackers.items():
            if old != url and old.startswith(f"{site}/") and row["repository_id"] == self._tracker["repository_id"]:
                self._options.notify(f"{old} is now {url}, so its issues count twice until you `etl forget {old}`.")
        row = self._ledger.trackers.get(url, {})
        return row["read_until"] if row.get("parser_version") == PARSER_VERSION else None

    def _highest_number(self, name: str) -> int:
        """About how many issues and pull requests there are."""
        newest, _ = self._client.get_page(f"/repos/{name}/issues", {"state": "all", "per_page": "1"})
        number = int(newest[0]["number"]) if newest else 0
        warn_without_token(self._client, "Reading this tracker", round(number * _REQUESTS_PER_ISSUE))
        return number

    def _stored_issues(self) -> list[str]:
        return [url for url in self._ledger.issues if url.startswith(f"{self._tracker['url']}/")]

    def _pages_of(self, name: str, since: datetime | None) -> Iterator[api.IssueBatch]:
        """The issues that changed, and then those that failed last time."""
        start = f"{self._tracker['url']}#"
        paths = [path for path in self._ledger.at_path if path.startswith(start) and self._ledger.failures_at(path)]
        failed = {int(path.removeprefix(start)) for path in paths}
        for page in api.changed_issues(self._client, name, since, len(self._stored_issues())):
            failed.difference_update(page.numbers)
            yield page
        yield from api.issues_by_number(self._client, name, sorted(failed))

    def _fetch_links(self, rows: Iterable[Record]) -> None:
        """Untried links come first, the newest of them first, so that links which keep failing delay no new ones."""
        newest_first = sorted(rows, key=lambda row: (row["reason"] == NOT_YET, row["posted_at"] or datetime.min))[::-1]
        targets = linked_logs.by_target(self._client.host, newest_first)
        warn_without_token(self._client, "Fetching the gists", sum(isinstance(target, Gist) for target in targets))
        fetcher = Fetcher(self._client, self._options.limits)
        for done, fetched in enumerate(linked_logs.fetch_all(fetcher, targets), 1):
            self._fetched.append(fetched)
            self._options.on_count("Fetching links", done, len(targets))
            sizes = [file.size for one in self._fetched for file in one.files]
            self._flush_if_due(is_full=len(sizes) >= _FILES_AT_ONCE or sum(sizes) >= self._setup.chunk_bytes)
        self._enter_pending()

    def _label_logs_of(self, issues: Sequence[str]) -> None:
        """Puts `--label` on the logs of these issues, also those that this ingest did not read again."""
        for url in issues:
            for row in (self._ledger.issues[url], *self._ledger.links[url]):
                if row["source_id"]:
                    self._ledger.add_labels(row["source_id"], self._options.labels)

    def _flush_if_due(self, is_full: bool) -> None:
        """Commits if it is time to. Otherwise parses what has arrived, if `is_full` says that there is enough."""
        if time.monotonic() - self._committed_at >= self._interval:
            self.commit()
        elif is_full:
            self._enter_pending()

    def commit_if_safe(self) -> None:
        """Before a long wait or after a failure. With nothing read it does not commit, so a bad URL makes no store."""
        if (self._has_entered_any or self._pages or self._fetched) and not self._is_editing_ledger:
            self.commit()

    def commit(self) -> None:
        self._enter_pending()
        self._is_editing_ledger = True
        if self._ledger.is_changed:
            self._ledger.commit()
        self._is_editing_ledger, self._committed_at = False, time.monotonic()

    def _enter_pending(self) -> None:
        """Parses what has arrived, and enters it in the ledger."""
        self._is_editing_ledger = True
        if self._pages:
            self._enter_issues(self._pages)
        if self._fetched:
            self._enter_links(self._fetched)
        self._pages, self._fetched, self._is_editing_ledger = [], [], False

    def enter_inputs(self, inputs: Sequence[Input]) -> None:
        ledger, was_editing = self._ledger, self._is_editing_ledger
        self._is_editing_ledger = self._has_entered_any = True
        report = Batch(inputs, self._setup, frozenset(filter(ledger.is_settled, ledger.sources)))()
        Bookkeeper(ledger, inputs, self._options.labels, self._summary).accept(report)
        self._is_editing_ledger = was_editing

    def _enter_issues(self, pages: Sequence[api.IssueBatch]) -> None:
        for path in (f"{self._tracker['url']}#{number}" for page in pages for number in page.numbers):
            for source_id in self._ledger.failures_at(path):
                self._ledger.remove_locations(source_id, [path])
        failures = {number: reason for page in pages for number, reason in page.failures}
        unread = [Input(f"{self._tracker['url']}#{number}", error=reason) for number, reason in failures.items()]
        self.enter_inputs([*as_export([issue for page in pages for issue in page.issues]), *unread])
        if times := [page.read_until for page in pages if page.read_until]:
            self._ledger.put_tracker(self._tracker | {"read_until": max(times)})

    def _enter_links(self, fetched: Sequence[linked_logs.Fetched]) -> None:
        ledger, summary, self._has_entered_any = self._ledger, self._summary, True
        known = set(filter(ledger.is_ingested, ledger.sources))
        report, rows = linked_logs.parse(fetched, self._setup, known)
        ledger.writer.add(report.parsed.parts)
        sizes = {find.source_id: find.size for find in report.finds}
        for source_id, path in grouped_by((row for row in rows if row["source_id"]), "source_id", "linked_file"):
            if source_id in known:
                summary.known += 1
            else:
                status = report.parsed.statuses[source_id]
                ledger.put_source({"source_id": source_id, "path": path, "bytes": sizes[source_id], **status.columns()})
                summary.count(path, status.name, status.reason, status.counts)
                known.add(source_id)
            ledger.add_location(source_id, Location(path))
            ledger.add_labels(source_id, self._options.labels)
        by_link = grouped_by(rows, "issue", "url")
        for (issue, url), files in by_link.items():
            ledger.put_files(issue, url, files)
        outcomes = (min((file["status"] for file in files), key=_STATUS_ORDER.index) for files in by_link.values())
        summary.links = dict(Counter(summary.links) + Counter(outcomes))
