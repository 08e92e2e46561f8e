"""Enters the sources that batches found in the store's ledger, and counts them for the user.

This is where a new source replaces an older state of the same file or issue. Batches end in any order, so wherever
order matters, that of the user's inputs decides.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

import polars as pl

from pipeline.ingestion import exports
from pipeline.ingestion.batches import BatchReport, Find
from pipeline.ingestion.growth import Earlier
from pipeline.ingestion.parser import SourceStatus
from pipeline.ingestion.summary import Summary
from pipeline.read.inputs import Input
from pipeline.read.issues import Issue
from pipeline.settings import FORMAT, PARSER_VERSION
from pipeline.store.ledger import Ledger


class Bookkeeper:
    def __init__(self, ledger: Ledger, inputs: Sequence[Input], labels: Mapping[str, str], summary: Summary) -> None:
        self.ledger, self.summary, self._labels = ledger, summary, labels
        self._order = {item.path: index for index, item in enumerate(inputs)}
        self._first_seen: dict[str, tuple[int, int]] = {}  # By new source: the first `_position` that had it.
        self._last_export: dict[tuple[str, datetime | None], tuple[int, int]] = {}  # By issue and its `updated_at`.
        self._shares_in: dict[str, list[list[str]]] = defaultdict(list)  # By zip: the sources of each share so far.

    def count_if_unchanged(self, item: Input) -> bool:
        """If the file's size and times are as at the last ingest, counts its sources as known, and returns True."""
        stamp, source_ids = self.ledger.inputs.get(item.label, ("", []))
        if stamp != _versioned_stamp(item):
            return False
        for source_id in source_ids:
            self._count_known(source_id, item.label)
            self.ledger.add_labels(source_id, self._labels)
        return True

    def accept(self, report: BatchReport) -> list[Input]:
        """Enters a batch's sources and rows. Returns the inputs that must be read again.

        Those are inputs that the batch did not parse because the store had them, and which it has since replaced.
        """
        ledger = self.ledger
        fresh = {key: status for key, status in report.parsed.statuses.items() if not ledger.is_settled(key)}
        by_input: dict[Input, list[Find]] = defaultdict(list)
        for find in report.finds:
            by_input[find.input].append(find)
        again = []
        for item, finds in by_input.items():
            if all(find.source_id in fresh or find.source_id in ledger.sources for find in finds):
                for find in finds:
                    self._accept_find(find, fresh.get(find.source_id))
                self._finish_input(item, [find.source_id for find in finds if find.source_id in ledger.sources])
            else:
                again.append(item)

        # Rows are dropped if another batch has stored the same content meanwhile, or if they are of an issue of which
        # the store has a later state.
        unwanted = [
            source_id
            for source_id, status in report.parsed.statuses.items()
            if status.name == "ingested" and (source_id not in fresh or source_id not in ledger.sources)
        ]
        ledger.writer.add(report.parsed.parts, leaving_out=unwanted)
        return again

    def _finish_input(self, item: Input, source_ids: list[str]) -> None:
        """Once all of a file is in: drops its earlier failures, and stamps it so that the next ingest skips it."""
        ledger = self.ledger
        self._shares_in[item.path].append(source_ids)
        if item.share and len(self._shares_in[item.path]) < item.share.of:
            return
        held = list(dict.fromkeys(source_id for share in self._shares_in.pop(item.path) for source_id in share))
        for source_id in ledger.failures_at(item.label) - set(held):
            ledger.remove_locations(source_id, [item.label])
        if item.stamp and held and all(map(ledger.is_settled, held)):
            ledger.put_stamp(item.label, _versioned_stamp(item), held)

    def _accept_find(self, find: Find, fresh: SourceStatus | None) -> None:
        """`fresh` is the result of parsing it, or None if the store had this content already."""
        ledger, source_id, path = self.ledger, find.source_id, find.location.path
        status = fresh.name if fresh else ledger.sources[source_id]["status"]
        if find.issue and not self._accept_issue(find, find.issue, status):
            return
        grew_from = list(find.grew_from)
        if fresh and not ledger.is_settled(source_id):
            self._put_source(find, fresh)
            grew_from += self._earlier_states_of_recording(find, fresh.recorded_at) if fresh.recorded_at else []
            # A label that the user gave to an earlier state of the file stays.
            given = {key for earlier in grew_from for key in ledger.labels[earlier.source_id]}
            ledger.add_labels(source_id, {key: value for key, value in fresh.labels.items() if key not in given})
        else:
            self._count_known(source_id, path)
        if self._position(find) < self._first_seen.get(source_id, (-1, 0)):
            ledger.sources[source_id]["path"], self._first_seen[source_id] = path, self._position(find)
        for old in ledger.failures_at(path) - {source_id}:
            ledger.remove_locations(old, [path], successor=source_id)
        for earlier in grew_from:
            if earlier.source_id in ledger.at_path[earlier.path]:
                was_ingested = ledger.is_ingested(earlier.source_id)
                if status == "ingested" or not was_ingested:
                    ledger.remove_locations(earlier.source_id, [earlier.path], successor=source_id)
                    self.summary.replaced += was_ingested
        ledger.add_location(source_id, find.location)
        ledger.add_labels(source_id, self._labels)

    def _earlier_states_of_recording(self, find: Find, recorded_at: int) -> list[Earlier]:
        """The shorter sources at this path that are of the same recording.

        While invocations run side by side a kept log grows in the middle, so hashing its start cannot show its growth.
        """
        path = find.location.path
        if not (others := list(self.ledger.at_path[path])):
            return []
        is_same = pl.col("source_id").is_in(others) & (pl.col("recorded_at").dt.epoch("us") == recorded_at)
        same = self.ledger.writer.scan("runs").filter(is_same).select("source_id").unique().collect().to_series()
        states = (Earlier(source_id, path, self.ledger.sources[source_id]["bytes"]) for source_id in same)
        return [earlier for earlier in states if earlier.size < (find.size or 0)]

    def _accept_issue(self, find: Find, issue: Issue, status: str) -> bool:
        """Enters the issue's facts. Returns False if its text is outdated or holds no log, and so makes no source."""
        ledger = self.ledger
        is_superseded = exports.is_superseded(ledger, issue, find.location)
        # Of two exports that are equally recent, the later input holds, whichever batch ends first.
        tie = (issue.url, issue.facts["updated_at"])
        if self._position(find) >= self._last_export.get(tie, (0, 0)):
            self._last_export[tie] = self._position(find)
            exports.record_facts(ledger, issue, find.location.path)
        else:
            is_superseded = ledger.issues[issue.url]["source_id"] != (find.source_id if status == "ingested" else None)
        self.summary.issues += 1
        if is_superseded:
            self.summary.known += 1
            return False
        if status != "failed":
            successor = find.source_id if status == "ingested" else None
            replaced = [row for row in ledger.locations_of_issue(issue.url) if row["source_id"] != find.source_id]
            for row in replaced:
                ledger.remove_locations(row["source_id"], [row["path"]], successor)
            self.summary.replaced += bool(replaced)
            ledger.put_posts(issue.url, successor, exports.post_rows(issue, successor) if successor else [])
        self.summary.issues_without_logs += status == "skipped"
        return status != "skipped"

    def _put_source(self, find: Find, status: SourceStatus) -> None:
        source_id, path = find.source_id, find.location.path
        if source_id not in self.ledger.sources:
            self._first_seen[source_id] = self._position(find)
        first_path = self.ledger.sources.get(source_id, {}).get("path", path)
        self.ledger.put_source({"source_id": source_id, "path": first_path, "bytes": find.size, **status.columns()})
        self.summary.count(path, status.name, status.reason, status.counts)

    def _position(self, find: Find) -> tuple[int, int]:
        """Its place in the order of the inputs, and within a zip that workers share."""
        return self._order[find.input.path], find.input.share.members.start if find.input.share else 0

    def _count_known(self, source_id: str, path: str) -> None:
        source = self.ledger.sources[source_id]
        if source["status"] == "ingested":
            self.summary.known += 1
        else:
            self.summary.skipped.append((source["path"] if source["path"].startswith(path) else path, source["reason"]))


def _versioned_stamp(item: Input) -> str:
    """With the release in the stamp, a newer one reads every file again. It may find logs where this one found none."""
    return f"{FORMAT}.{PARSER_VERSION}:{item.stamp}"
