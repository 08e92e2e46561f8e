"""`etl ingest OTHER_STORE`: adds another store's sources, with their locations, labels, marks, issues and links.

Only the other store's `lines` and ledger are taken. The lines are masked and parsed again, as in a rebuild, so the
other store may be of any release and have other signature rules.
"""

from collections import defaultdict
from datetime import datetime
from operator import itemgetter

from pipeline.errors import EtlError
from pipeline.ingestion.free_text import masked
from pipeline.ingestion.grown_lines import grown_pairs
from pipeline.ingestion.options import Options
from pipeline.ingestion.parser import SourceStatus
from pipeline.ingestion.reparsing import StoredSource, lines_in, reparse, stretches_in
from pipeline.ingestion.summary import Summary
from pipeline.read.content import Location
from pipeline.read.links import is_url
from pipeline.store.following import moved
from pipeline.store.ledger import Ledger
from pipeline.store.links import with_files
from pipeline.store.others import OtherSnapshot, snapshots_to_add
from pipeline.store.querying import Record, grouped_by
from pipeline.store.snapshots import Store
from pipeline.store.writer import Writer


def merge_store(other: Store, writer: Writer, options: Options, summary: Summary) -> None:
    """If `other` is the writer's own store, this adds the commits of a copy that was synced into it."""
    try:
        snapshots = list(snapshots_to_add(other, writer.store))
    except EtlError as error:
        summary.failed.append((str(other.root), str(error)))
        return
    for snapshot in snapshots:
        _Merge(snapshot, writer, options, summary).run()


class _Merge:
    def __init__(self, other: OtherSnapshot, writer: Writer, options: Options, summary: Summary) -> None:
        self._other, self._writer, self._options, self._summary = other, writer, options, summary
        self._ledger = Ledger(writer)
        self._their_sources = {row["source_id"]: row for row in other.scan("sources").collect().iter_rows(named=True)}
        self._parsed: dict[str, SourceStatus] = {}
        self._left_out: set[str] = set()  # Sources that lack some of their lines, or could not be parsed.

    def run(self) -> None:
        ledger = self._ledger
        self._add_sources()
        locations = self._rows("locations")
        self._add_locations(locations)
        self._add_labels()
        self._add_marks()
        self._add_issues()
        self._add_trackers()
        self._add_named_urls()
        for url in sorted({row["url"] for row in locations + self._rows("issues")} - {None}):
            self._keep_latest_text(url)
        self._count()
        # A synced copy's commits join our history only once all their sources are in. Until then they stay foreign, so
        # their snapshots are not deleted and the user is still warned.
        is_copy_merged = bool(self._other.history) and not self._left_out
        if is_copy_merged:
            self._writer.history |= self._other.history
        if ledger.is_changed or is_copy_merged:
            ledger.commit()

    def _rows(self, table: str) -> list[Record]:
        rows = self._other.scan(table).collect().iter_rows(named=True)
        return [row for row in rows if row["source_id"] not in self._left_out]

    def _add_sources(self) -> None:
        ledger, writer = self._ledger, self._writer
        wanted = {}
        for source_id, source in self._their_sources.items():
            if source["status"] != "ingested":
                ledger.put_source(ledger.sources.get(source_id, source))
            elif not ledger.is_ingested(source_id):
                wanted[source_id] = source
        whole = [
            StoredSource(source_id, wanted[source_id]["bytes"], stretches)
            for source_id, stretches in stretches_in(self._other.parts.get("lines", []) if wanted else []).items()
            if source_id in wanted and wanted[source_id]["lines"] in (None, lines_in(stretches))
        ]
        for reparsed in reparse(whole, writer.rules, writer.staging, self._options):
            self._parsed |= reparsed.parsed.statuses
            writer.add(reparsed.parsed.parts)
        folder = self._other.folder
        lacking = SourceStatus("failed", f"{folder} lacks some of its lines; copy that again, or move it away")
        for source_id, source in wanted.items():
            status = self._parsed.get(source_id, lacking)
            if status.name == "failed":
                self._left_out.add(source_id)
                self._summary.failed.append((source["path"], status.reason or ""))
            else:
                ledger.put_source(source | status.columns())

    def _add_locations(self, locations: list[Record]) -> None:
        """Where the stores have different states of one file, the later replaces the earlier, as in an ingest."""
        ledger = self._ledger
        theirs = defaultdict(set)
        for row in locations:
            theirs[row["path"]].add(row["source_id"])
        # By path: the sources that only one of the stores found there.
        unshared = {path: ids ^ ledger.at_path[path] for path, ids in theirs.items() if ledger.at_path[path] - ids}
        for row in masked(locations):
            if row["path"] not in ledger.locations[row["source_id"]]:
                ledger.add_location(row["source_id"], Location(**{k: v for k, v in row.items() if k != "source_id"}))
        for path, source_ids in unshared.items():
            failed = source_ids & ledger.failures_at(path)
            for source_id in failed if failed != ledger.at_path[path] else ():
                ledger.remove_locations(source_id, [path], successor=min(ledger.at_path[path] - failed))
        for path, earlier, grown in grown_pairs(unshared, ledger):
            ledger.remove_locations(earlier, [path], successor=grown)
            self._summary.replaced += earlier not in self._parsed

    def _add_labels(self) -> None:
        """If both stores have a value for a key, this store's stays: labels have no time to tell the later one by."""
        ledger = self._ledger
        for row in self._rows("labels"):
            source_id, key, value = row["source_id"], row["key"], row["value"]
            if (ours := ledger.labels[source_id].get(key)) is None:
                ledger.labels[source_id][key], ledger.is_changed = value, True
            elif ours != value and key not in self._options.labels:
                path = ledger.sources[source_id]["path"]
                self._options.notify(f"{path} keeps its label {key}={ours}. The other store has {key}={value}.")
        for source_id in self._their_sources.keys() - self._left_out:
            ledger.add_labels(source_id, self._options.labels)

    def _add_marks(self) -> None:
        """If both stores have a mark on one crash, `Ledger.commit` keeps the later."""
        for mark in moved(self._rows("marks"), self._other.scan, self._writer.scan):
            if mark not in self._ledger.marks:
                self._ledger.marks.append(mark)
                self._ledger.is_changed = True

    def _add_issues(self) -> None:
        ledger, posts = self._ledger, grouped_by(self._rows("posts"), "issue_url")
        links = grouped_by(masked(self._other.scan("linked_logs").collect().iter_rows(named=True)), "issue")
        for issue in masked(self._rows("issues")):
            url = issue["url"]
            later, earlier = ledger.links[url], links[url]
            ours = ledger.issues.get(url)
            if ours is None or _recency(issue, posts[url]) > _recency(ours, ledger.posts[url]):
                ledger.put_issue(issue)
                ledger.put_posts(url, issue["source_id"], posts[url])
                later, earlier = earlier, later
            # A store of an earlier release has an issue's links only in `log_links`.
            still_linked = [row for row in earlier if row["url"] in ledger.issues[url]["log_links"]]
            ledger.put_links(url, with_files([*still_linked, *later], later, earlier))
            ledger.note_replaced_links(links[url])
            self._summary.issues += 1
            self._summary.issues_without_logs += issue["source_id"] is None

    def _add_trackers(self) -> None:
        """Takes over how far the other store had read each tracker, unless some of its sources were left out."""
        for theirs in () if self._left_out else self._other.scan("trackers").collect().iter_rows(named=True):
            both = (self._ledger.trackers.get(theirs["url"], theirs), theirs)
            self._ledger.put_tracker(max(both, key=itemgetter("parser_version", "read_until")))

    def _add_named_urls(self) -> None:
        """Notes the gists and attachments that were ingested by their own URL. They stay with no link to them."""
        for row in self._rows("inputs"):
            if is_url(row["path"]):
                _, source_ids = self._ledger.inputs.get(row["path"], ("", []))
                self._ledger.put_stamp(row["path"], row["stamp"], sorted({*source_ids, row["source_id"]}))

    def _keep_latest_text(self, url: str) -> None:
        """Only an issue's latest text stays. Format 1 has no table `issues`, so the times in `locations` count too."""
        ledger = self._ledger
        texts = [row for row in ledger.locations_of_issue(url) if ledger.is_ingested(row["source_id"])]
        states = [(row["revised_at"] or datetime.min, False, row["source_id"]) for row in texts]
        if issue := ledger.issues.get(url):
            states.append((issue["updated_at"] or datetime.max, True, issue["source_id"]))
        *_, latest = max(states, default=(None,))
        for row in texts:
            if row["source_id"] != latest:
                ledger.remove_locations(row["source_id"], [row["path"]], successor=latest)
                self._summary.replaced += row["source_id"] not in self._parsed
        if issue and issue["source_id"] != latest:
            ledger.put_posts(url, latest, [])

    def _count(self) -> None:
        for source_id in self._their_sources.keys() - self._left_out:
            source, status = self._ledger.sources[source_id], self._parsed.get(source_id)
            if status and self._ledger.locations[source_id]:
                self._summary.count(source["path"], status.name, status.reason, status.counts)
            else:
                self._summary.known += source["status"] == "ingested"


def _recency(issue: Record, posts: list[Record]) -> tuple[datetime, int, int]:
    """Sorts higher for the later state of an issue, and of two equally recent ones for the fuller."""
    return issue["updated_at"] or datetime.min, len(posts), sum(value is not None for value in issue.values())
