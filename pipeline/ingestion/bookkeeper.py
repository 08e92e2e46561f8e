"""Enters what batches found in the store's ledger, and sums it up for the user."""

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
from pipeline.store.writer import Writer


class Bookkeeper:
    def __init__(
        self, writer: Writer, inputs: Sequence[Input], labels: Mapping[str, str], ledger: Ledger, summary: Summary
    ) -> None:
        self.ledger, self.summary = ledger, summary
        self._writer, self._labels = writer, labels
        self._order = {item.path: index for index, item in enumerate(inputs)}
        self._first_seen: dict[str, tuple[int, int]] = {}  # Of each new source: batches end in any order.
        self._last_export: dict[tuple[str, datetime | None], tuple[int, int]] = {}  # By issue and time.
        self._shares_in: dict[str, list[list[str]]] = defaultdict(list)  # By file: the sources in each share so far.

    def recall(self, item: Input) -> bool:
        """Counts a file as known, if it has not changed since it was read. Returns whether it did."""
        stamp, source_ids = self.ledger.inputs.get(item.label, ("", []))
        if stamp != _stamp(item):
            return False
        for source_id in source_ids:
            self._count_known(source_id, item.label)
            self.ledger.label(source_id, self._labels)
        return True

    def accept(self, report: BatchReport) -> list[Input]:
        """Returns the inputs to read again: they were known when the batch began, and have since been replaced."""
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
                self._close(item, [find.source_id for find in finds if find.source_id in ledger.sources])
            else:
                again.append(item)

        # Another batch may have met the same content meanwhile, and an export may be older than the store's.
        unwanted = [
            source_id
            for source_id, status in report.parsed.statuses.items()
            if status.name == "ingested" and (source_id not in fresh or source_id not in ledger.sources)
        ]
        for part in report.parsed.parts:
            staged = [part.staged_in(self._writer.staging)]
            self._writer.parts[part.table] += self._writer.without(staged, unwanted) if unwanted else staged
        return again

    def _close(self, item: Input, source_ids: list[str]) -> None:
        """Notes what a file holds, once all of it is in."""
        ledger = self.ledger
        self._shares_in[item.path].append(source_ids)
        if item.share and len(self._shares_in[item.path]) < item.share.of:
            return
        held = list(dict.fromkeys(source_id for share in self._shares_in.pop(item.path) for source_id in share))
        for source_id in ledger.at_path[item.label] - set(held):
            if ledger.sources[source_id]["status"] == "failed":
                ledger.displace(source_id, [item.label])
        if item.stamp and held and all(map(ledger.is_settled, held)):
            ledger.stamp(item.label, _stamp(item), held)

    def _accept_find(self, find: Find, fresh: SourceStatus | None) -> None:
        ledger, source_id, path = self.ledger, find.source_id, find.location.path
        status = fresh.name if fresh else ledger.sources[source_id]["status"]
        if find.issue and not self._accept_issue(find, find.issue, status):
            return
        grew_from = list(find.grew_from)
        if fresh and not ledger.is_settled(source_id):
            self._put(find, fresh)
            grew_from += self._earlier_states(find, fresh.recorded_at) if fresh.recorded_at else []
            # A label that the user gave to an earlier state of the file stays.
            given = {key for earlier in grew_from for key in ledger.labels[earlier.source_id]}
            ledger.label(source_id, {key: value for key, value in fresh.labels.items() if key not in given})
        else:
            self._count_known(source_id, path)
        if self._position(find) < self._first_seen.get(source_id, (-1, 0)):
            ledger.sources[source_id]["path"], self._first_seen[source_id] = path, self._position(find)
        for old in ledger.at_path[path] - {source_id}:
            if ledger.sources[old]["status"] == "failed":
                ledger.displace(old, [path], successor=source_id)
        for earlier in grew_from:
            if earlier.source_id in ledger.at_path[earlier.path]:
                was_ingested = ledger.sources[earlier.source_id]["status"] == "ingested"
                if status == "ingested" or not was_ingested:
                    ledger.displace(earlier.source_id, [earlier.path], successor=source_id)
                    self.summary.replaced += was_ingested
        ledger.place(source_id, find.location)
        ledger.label(source_id, self._labels)

    def _earlier_states(self, find: Find, recorded_at: int) -> list[Earlier]:
        """While invocations run side by side a kept log grows in the middle, so its old bytes are not its start."""
        path = find.location.path
        if not (others := list(self.ledger.at_path[path])):
            return []
        is_same = pl.col("source_id").is_in(others) & (pl.col("recorded_at").dt.epoch("us") == recorded_at)
        same = self._writer.scan("runs").filter(is_same).select("source_id").unique().collect().to_series()
        states = (Earlier(source_id, path, self.ledger.sources[source_id]["bytes"]) for source_id in same)
        return [earlier for earlier in states if earlier.size < (find.size or 0)]

    def _accept_issue(self, find: Find, issue: Issue, status: str) -> bool:
        """Returns whether its text is to be recorded as a source."""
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
            replaced = [row for row in ledger.exports_of(issue.url) if row["source_id"] != find.source_id]
            for row in replaced:
                ledger.displace(row["source_id"], [row["path"]], successor)
            self.summary.replaced += bool(replaced)
            ledger.put_posts(issue.url, successor, exports.post_rows(issue, successor) if successor else [])
        self.summary.issues_without_logs += status == "skipped"
        return status != "skipped"

    def _put(self, find: Find, status: SourceStatus) -> None:
        source_id, path = find.source_id, find.location.path
        if source_id not in self.ledger.sources:
            self._first_seen[source_id] = self._position(find)
        first_path = self.ledger.sources.get(source_id, {}).get("path", path)
        self.ledger.put({"source_id": source_id, "path": first_path, "bytes": find.size, **status.columns()})
        self.summary.count(path, status.name, status.reason, status.counts)

    def _position(self, find: Find) -> tuple[int, int]:
        return self._order[find.input.path], find.input.share.members.start if find.input.share else 0

    def _count_known(self, source_id: str, path: str) -> None:
        source = self.ledger.sources[source_id]
        if source["status"] == "ingested":
            self.summary.known += 1
        else:
            self.summary.skipped.append((source["path"] if source["path"].startswith(path) else path, source["reason"]))


def _stamp(item: Input) -> str:
    """A newer release reads every file again, as it may find logs or facts where this one found none."""
    return f"{FORMAT}.{PARSER_VERSION}:{item.stamp}"
