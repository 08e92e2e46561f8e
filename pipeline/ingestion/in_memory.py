"""Reads a file as an ingest would, and stores nothing: for triage, profiles and redaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

import polars as pl
from duckdb import DuckDBPyConnection

from pipeline.errors import EtlError
from pipeline.ingestion.batches import Batch, BatchReport, Find, Setup
from pipeline.ingestion.exports import issue_row, post_rows
from pipeline.read.chunks import bounded_by_lines
from pipeline.read.containers import contents_of
from pipeline.read.content import NotTextError, Unreadable
from pipeline.read.inputs import Input, list_inputs
from pipeline.read.limits import Limits, RefusedError
from pipeline.scan.scanner import scanned
from pipeline.scan.secrets import without_user_names
from pipeline.scan.wrappers import without_colours
from pipeline.settings import SIGNATURE_RULES, chunk_bytes
from pipeline.store import catalog
from pipeline.tables.sources import ISSUES, LABELS, LOCATIONS, POSTS, SOURCES


def _inputs(path: str) -> list[Input]:
    listing = list_inputs([path])
    if not listing.inputs:
        raise EtlError(f"{path}: {listing.missing[0][1] if listing.missing else 'it holds no files'}")
    return listing.inputs


def setup_for(rules: str | None) -> Setup:
    return Setup(rules or SIGNATURE_RULES.read_text("utf-8"), folder=None, keeps_lines=False)


def tables_of(path: str, rules: str | None = None) -> DuckDBPyConnection:
    """Every table and view but `lines`, in memory."""
    return tables_of_inputs(_inputs(path), rules)


def tables_of_inputs(inputs: Sequence[Input], rules: str | None) -> DuckDBPyConnection:
    tables = catalog.InMemory()
    report = Batch(inputs, setup_for(rules))()
    statuses = report.parsed.statuses
    failed = [find for find in report.finds if statuses[find.source_id].name == "failed"]
    if failed or not any(status.name == "ingested" for status in statuses.values()):
        culprit = (failed or report.finds)[0]
        raise EtlError(f"{culprit.location.path}: {statuses[culprit.source_id].reason}")
    return tables.filled_with(frames_of([report]))


def frames_of(reports: Sequence[BatchReport]) -> dict[str, pl.DataFrame]:
    """By table."""
    parts = defaultdict(list)
    for part in (part for report in reports for part in report.parsed.parts):
        parts[part.table].append(part.read())
    statuses = {source_id: status for report in reports for source_id, status in report.parsed.statuses.items()}
    logs = [find for report in reports for find in report.finds if statuses[find.source_id].name == "ingested"]
    parts[LABELS.name].append(
        LABELS.frame(
            {"source_id": source_id, "key": key, "value": value}
            for source_id, status in statuses.items()
            for key, value in status.labels.items()
        )
    )
    return {table: pl.concat(pieces) for table, pieces in parts.items()} | _origins(logs)


def _origins(logs: Sequence[Find]) -> dict[str, pl.DataFrame]:
    locations = LOCATIONS.frame({"source_id": find.source_id, **vars(find.location)} for find in logs)
    issues, posts = {}, {}
    for find in logs:
        if issue := find.issue:
            issues[issue.url] = issue_row(issue, find.location.path) | {"source_id": find.source_id}
            posts[issue.url] = post_rows(issue, find.source_id)
    return {
        SOURCES.name: SOURCES.conform(locations.unique("source_id", keep="first")),
        LOCATIONS.name: locations,
        ISSUES.name: ISSUES.frame(issues.values()),
        POSTS.name: POSTS.frame(chain.from_iterable(posts.values())),
    }


def redacted(path: str) -> Iterator[str]:
    """The text with secrets masked, user names in home folders replaced, and colour codes dropped."""
    for item in _inputs(path):
        for content in contents_of(item, Limits()):
            if isinstance(content, Unreadable):
                raise EtlError(f"{content.location.path}: {content.reason}")
            try:
                blocks = bounded_by_lines(content.blocks(chunk_bytes(), Limits()), chunk_bytes())
                for scan, _ in scanned([block] for block in blocks):
                    if scan:
                        text = scan.records.filter("is_first")["text"].str.join("\n").item()
                        yield without_user_names(without_colours(text)) + "\n"
            except (NotTextError, RefusedError) as error:
                raise EtlError(f"{content.location.path}: {error}") from error
