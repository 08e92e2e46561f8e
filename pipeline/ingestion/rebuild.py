"""`etl rebuild`: derives every table again from `lines`, with today's parser and masking rules."""

from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from pipeline.errors import EtlError
from pipeline.grammar.signatures import Rules
from pipeline.ingestion.free_text import masked
from pipeline.ingestion.options import Options
from pipeline.ingestion.reparsing import Reparsed, StoredSource, lines_in, reparse, stretches_in
from pipeline.ingestion.salvage import LINES_LOST, incomplete, salvage
from pipeline.settings import PARSER_VERSION
from pipeline.store.damage import IRREPLACEABLE
from pipeline.store.following import moved
from pipeline.store.ledger import Ledger
from pipeline.store.snapshots import Store
from pipeline.store.writer import Writer, writing
from pipeline.tables import PARSED, TABLES

DEFAULT_RULES = "default"


@dataclass
class Rebuilt:
    rules_version: int
    has_own_rules: bool
    sources: int = 0
    runs: int = 0
    marks: int = 0
    masked_further: set[str] = field(default_factory=set)  # Paths of the sources in which the rules found more.
    restored: list[str] = field(default_factory=list)  # Damaged tables that are whole again.
    shortened: list[str] = field(default_factory=list)  # Damaged tables that lost rows.
    dropped: list[tuple[str, str]] = field(default_factory=list)  # Path and reason.


def rebuild_store(store: Store, rules_file: str | None, options: Options, accepts_loss: bool = False) -> Rebuilt:
    """Makes one commit, at the end, so that a store never mixes signatures from two sets of rules."""
    store.manifest()
    restores = TABLES.keys() if accepts_loss else TABLES.keys() - IRREPLACEABLE
    with writing(store, options.notify, restores) as writer:
        if rules_file is not None or not writer.has_own_rules:
            writer.use_rules(_read_rules(rules_file))
        rebuilt = Rebuilt(Rules(writer.rules).version, writer.has_own_rules)
        for table in sorted({one.table for one in writer.damage}):
            (rebuilt.shortened if table in IRREPLACEABLE else rebuilt.restored).append(table)
        ledger, before = Ledger(writer), {table: writer.scan(table) for table in PARSED if table != "lines"}
        sources = _sources_to_rebuild(writer, ledger, accepts_loss, rebuilt)
        writer.parts |= {table: [] for table in PARSED}
        for reparsed in reparse(sources, writer.rules, writer.staging, options):
            _enter_reparsed(reparsed, ledger, rebuilt)
            writer.add(reparsed.parsed.parts)

        _mask_issues(ledger, rebuilt)
        ledger.marks = moved(ledger.marks, before.__getitem__, writer.scan)
        writer.parser_version = PARSER_VERSION
        ledger.commit()
        rebuilt.marks = len(ledger.marks)
        return rebuilt


def _enter_reparsed(reparsed: Reparsed, ledger: Ledger, rebuilt: Rebuilt) -> None:
    for source_id, status in reparsed.parsed.statuses.items():
        source = ledger.sources[source_id]
        if status.name == "failed":
            raise EtlError(f"{source['path']} cannot be rebuilt: {status.reason}. The store is unchanged.")
        source.update(status.columns())
        if status.name == "skipped":
            rebuilt.dropped.append((source["path"], source["reason"]))
        else:
            rebuilt.sources += 1
            rebuilt.runs += status.counts["runs"]
    rebuilt.masked_further.update(ledger.sources[source_id]["path"] for source_id in reparsed.altered)


def _mask_issues(ledger: Ledger, rebuilt: Rebuilt) -> None:
    locations = (row for by_path in ledger.locations.values() for row in by_path.values())
    rows = list(chain(ledger.issues.values(), locations, *ledger.links.values()))
    for row, safer in zip(rows, masked(rows), strict=True):
        if safer != row:
            row.update(safer)
            rebuilt.masked_further.add(row.get("path") or row["issue"])


def _read_rules(file: str | None) -> str | None:
    try:
        return None if file is None or file == DEFAULT_RULES else Path(file).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise EtlError(f"The rules in {file} cannot be read: {error}") from error


def _sources_to_rebuild(writer: Writer, ledger: Ledger, accepts_loss: bool, rebuilt: Rebuilt) -> list[StoredSource]:
    """The sources that have all their lines. If any lacks some, that is an error, unless the user accepts the loss."""
    stretches = stretches_in(writer.parts["lines"])
    lines_left = {source_id: lines_in(found) for source_id, found in stretches.items()}
    lost = [ledger.sources[source_id]["path"] for source_id in incomplete(ledger, lines_left)]
    if accepts_loss:
        salvage(ledger, lines_left)
        rebuilt.dropped += [(path, LINES_LOST) for path in lost]
    elif lost or lines_left.keys() - ledger.sources.keys():
        raise EtlError(
            f"The store at {writer.store.root} is damaged: `lines` and `sources` do not agree. Restore it from a "
            "backup. Without one, `etl rebuild --accept-loss` keeps all that is intact, and lists the logs to ingest "
            "again."
        )
    return [
        StoredSource(source_id, source["bytes"], found)
        for source_id, found in stretches.items()
        if (source := ledger.sources[source_id])["status"] == "ingested"
    ]
