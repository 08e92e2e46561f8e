"""The ledger: the tables that say what is stored and where it came from, and what users and trackers say about it.

Those are `sources`, `locations`, `inputs`, `marks`, `labels`, `issues`, `posts`, `linked_logs` and `trackers`. They are
small, so they are read into dicts, edited there, and written whole by `commit`.

A source is one content, and has a location for each path at which it was found. One that loses its last location is
removed at the next commit, with all its parsed rows. If it has a "successor", such as the same file after it has grown,
that takes over its marks and labels.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from operator import itemgetter

from pipeline.read.content import Location
from pipeline.read.links import is_url
from pipeline.settings import PARSER_VERSION
from pipeline.store.following import moved
from pipeline.store.links import without_sources
from pipeline.store.querying import Record, grouped_by
from pipeline.store.writer import Writer
from pipeline.tables import PARSED
from pipeline.tables.sources import INPUTS, ISSUES, LABELS, LINKED_LOGS, LOCATIONS, MARKS, POSTS, SOURCES, TRACKERS


class Ledger:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.sources: dict[str, Record] = {row["source_id"]: row for row in self._read(SOURCES.name)}
        self.locations: dict[str, dict[str, Record]] = defaultdict(dict)  # By source, then by path.
        self.at_path: dict[str, set[str]] = defaultdict(set)  # By path: the sources that were found there.
        self.inputs: dict[str, tuple[str, list[str]]] = {}  # By file: its stamp, and the sources in it.
        self.marks = self._read(MARKS.name)
        self.labels: dict[str, dict[str, str]] = defaultdict(dict)  # By source.
        self.issues: dict[str, Record] = {row["url"]: row for row in self._read(ISSUES.name)}
        self.posts = grouped_by(self._read(POSTS.name), "issue_url")
        self.links = grouped_by(self._read(LINKED_LOGS.name), "issue")
        self.trackers: dict[str, Record] = {row["url"]: row for row in self._read(TRACKERS.name)}
        self._lost_a_link: dict[tuple[str, str], str | None] = {}  # By source and linked file: the successor.
        self._at_url: dict[str, dict[tuple[str, str], Record]] = defaultdict(
            dict
        )  # Locations by issue, source and path.
        self.is_changed = not writer.store.exists
        self._lost_a_location: set[str] = set()
        self._successors: list[tuple[str, str]] = []  # Pairs of an old source and a new one.
        for row in self._read(LOCATIONS.name):
            self._index_location(row)
        for row in self._read(LABELS.name):
            self.labels[row["source_id"]][row["key"]] = row["value"]
        for row in self._read(INPUTS.name):
            self.inputs.setdefault(row["path"], (row["stamp"], []))[1].append(row["source_id"])

    def _read(self, table: str) -> list[Record]:
        return self.writer.scan(table).collect().to_dicts()

    def is_ingested(self, source_id: str) -> bool:
        return source_id in self.sources and self.sources[source_id]["status"] == "ingested"

    def failures_at(self, path: str) -> set[str]:
        """The sources at this path that could not be read."""
        return {one for one in self.at_path.get(path, ()) if self.sources[one]["status"] == "failed"}

    def is_settled(self, source_id: str) -> bool:
        """Whether parsing it again would change nothing.

        A source that failed may succeed next time, and in one that was skipped a newer parser may find a log.
        """
        source = self.sources.get(source_id)
        if source is None or source["status"] == "failed":
            return False
        return bool(source["status"] == "ingested" or source["parser_version"] >= PARSER_VERSION)

    def put_source(self, source: Record) -> None:
        self.is_changed |= self.sources.get(source["source_id"]) != source
        self.sources[source["source_id"]] = source

    def add_location(self, source_id: str, location: Location) -> None:
        row = {"source_id": source_id, **vars(location)}
        self.is_changed |= self.locations[source_id].get(location.path) != row
        self._index_location(row)

    def _index_location(self, location: Record) -> None:
        self.locations[location["source_id"]][location["path"]] = location
        self.at_path[location["path"]].add(location["source_id"])
        if location["url"]:
            self._at_url[location["url"]][location["source_id"], location["path"]] = location

    def remove_locations(self, source_id: str, paths: Collection[str], successor: str | None = None) -> None:
        """Removes some of a source's locations. With none left, the source is removed at the next commit."""
        for path in paths:
            location = self.locations[source_id].pop(path)
            self.at_path[path].discard(source_id)
            self._at_url[location["url"]].pop((source_id, path), None)
        self._lost_a_location.add(source_id)
        self.is_changed = True
        if successor:
            self._successors.append((source_id, successor))

    def put_stamp(self, path: str, stamp: str, source_ids: list[str]) -> None:
        """Notes a file's size and times, so that the next ingest can pass over it if they are the same."""
        self.is_changed |= self.inputs.get(path) != (stamp, source_ids)
        self.inputs[path] = (stamp, source_ids)

    def add_labels(self, source_id: str, labels: Mapping[str, str]) -> None:
        if self.is_ingested(source_id) and not labels.items() <= self.labels[source_id].items():
            self.labels[source_id] |= labels
            self.is_changed = True

    def locations_of_issue(self, url: str) -> list[Record]:
        """The locations of an issue's text: one for each export or tracker that it was read from."""
        return list(self._at_url[url].values())

    def put_issue(self, issue: Record) -> None:
        self.is_changed |= self.issues.get(issue["url"]) != issue
        self.issues[issue["url"]] = issue

    def put_posts(self, url: str, source_id: str | None, posts: list[Record]) -> None:
        self.put_issue(self.issues[url] | {"source_id": source_id})
        self.is_changed |= self.posts[url] != posts
        self.posts[url] = posts

    def put_links(self, issue: str, rows: list[Record]) -> None:
        """Replaces an issue's rows of `linked_logs`. `drop_unlinked` later deals with the logs of the old rows."""
        rows = sorted(rows, key=itemgetter("url", "linked_file"))
        if rows != self.links[issue]:
            old, self.links[issue], self.is_changed = self.links[issue], rows, True
            self.note_replaced_links(old)

    def note_replaced_links(self, rows: list[Record]) -> None:
        """Takes rows of `linked_logs` that have been replaced, and notes their logs for `drop_unlinked` to look at."""
        for old in rows:
            if old["source_id"]:
                now = (row["source_id"] for row in self.links[old["issue"]] if row["linked_file"] == old["linked_file"])
                self._lost_a_link[old["source_id"], old["linked_file"]] = next(now, None)

    def put_files(self, issue: str, url: str, files: list[Record]) -> None:
        """Enters the files that one link gave. A log from an earlier fetch stays, unless its file has a new one."""
        renewed = {file["linked_file"] for file in files if file["source_id"]}
        old = [row for row in self.links[issue] if row["url"] == url]
        kept = {row["linked_file"]: row for row in old if row["source_id"] and row["linked_file"] not in renewed}
        new = [*kept.values(), *(file for file in files if file["linked_file"] not in kept)]
        self.put_links(issue, [row for row in self.links[issue] if row["url"] != url] + new)

    def put_tracker(self, tracker: Record) -> None:
        self.is_changed |= self.trackers.get(tracker["url"]) != tracker
        self.trackers[tracker["url"]] = tracker

    def drop_unlinked(self) -> None:
        """Removes the locations of logs that no issue links to any more, unless they were ingested by their own URL."""
        linked = {(row["source_id"], row["linked_file"]) for rows in self.links.values() for row in rows}
        named = {source_id for path, (_, ids) in self.inputs.items() if is_url(path) for source_id in ids}
        for (source_id, path), successor in self._lost_a_link.items():
            if (source_id, path) not in linked and source_id not in named and path in self.locations.get(source_id, ()):
                self.remove_locations(source_id, [path], successor)
        self._lost_a_link = {}

    def remove_issues(self, urls: Collection[str]) -> None:
        """Also forgets that their exports and trackers were read, so that the next ingest reads those in full."""
        for url in urls:
            self.put_links(url, [])
            self.trackers.pop(url.rsplit("/", 2)[0], None)
        exports = {self.issues.pop(url)["path"].rpartition("#")[0].partition("!/")[0] for url in urls}
        self.inputs = {path: entry for path, entry in self.inputs.items() if path not in exports}

    def commit(self) -> None:
        self.drop_unlinked()
        self._hand_over_to_successors()
        self._remove_sources_without_location()
        # Of two marks on one panic or error, the later stays.
        oldest_first = sorted(self.marks, key=itemgetter("marked_at"))
        self.marks = list({(m["source_id"], m["line_no"], m["error_id"]): m for m in oldest_first}.values())
        self._reset_links_to_lost_logs()
        self._save()

    def _hand_over_to_successors(self) -> None:
        marked = {mark["source_id"] for mark in self.marks}
        for old, new in self._successors:
            self.labels[new] = self.labels[old] | self.labels[new]
            if old in marked:
                marked.add(new)
                marks = [mark for mark in self.marks if mark["source_id"] == old]
                self.marks += moved(marks, self.writer.scan, self.writer.scan, new)
        self._successors = []

    def _remove_sources_without_location(self) -> None:
        gone = {source_id for source_id in self._lost_a_location if not self.locations[source_id]}
        if with_rows := list(filter(self.is_ingested, gone)):
            for name in PARSED:
                self.writer.parts[name] = self.writer.without(self.writer.parts[name], with_rows)
        for source_id in self._lost_a_location - gone:  # `sources.path` must be one of the locations that are left.
            if self.sources[source_id]["path"] not in self.locations[source_id]:
                self.sources[source_id]["path"] = next(iter(self.locations[source_id]))
        for source_id in gone:
            del self.sources[source_id]
            self.labels.pop(source_id, None)
        self.marks = [mark for mark in self.marks if mark["source_id"] not in gone]
        self.inputs = {path: entry for path, entry in self.inputs.items() if gone.isdisjoint(entry[1])}
        self._lost_a_location = set()

    def _reset_links_to_lost_logs(self) -> None:
        for issue, rows in self.links.items():
            linked = {row["source_id"] for row in rows} - {None}
            if lost := [source_id for source_id in linked if not self.is_ingested(source_id)]:
                self.links[issue] = without_sources(rows, lost)

    def _save(self) -> None:
        writer = self.writer
        locations = [location for by_path in self.locations.values() for location in by_path.values()]
        inputs = [{"path": p, "stamp": stamp, "source_id": s} for p, (stamp, ids) in self.inputs.items() for s in ids]
        labels = [{"source_id": s, "key": k, "value": v} for s, pairs in self.labels.items() for k, v in pairs.items()]
        for table, rows in (
            (SOURCES, list(self.sources.values())),
            (LOCATIONS, locations),
            (INPUTS, inputs),
            (MARKS, self.marks),
            (LABELS, labels),
            (ISSUES, list(self.issues.values())),
            (POSTS, [post for url in self.issues for post in self.posts[url]]),
            (LINKED_LOGS, [row for url in self.issues for row in self.links.get(url, ())]),
            (TRACKERS, list(self.trackers.values())),
        ):
            # `sources` is written even if unchanged, since the name of its part is the commit's id: see `history.py`.
            if not (frame := table.frame(rows)).equals(writer.scan(table.name).collect()) or table is SOURCES:
                writer.replace(table.name, frame)
        writer.commit()
        self.is_changed = False
