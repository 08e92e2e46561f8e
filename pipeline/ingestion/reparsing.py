"""Parses sources again from their stored lines, under today's parser and masking rules."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import polars as pl

from pipeline.ingestion.batches import Setup, grouped
from pipeline.ingestion.options import Options
from pipeline.ingestion.parser import ParsedSources, SourceStatus, halved
from pipeline.ingestion.pools import open_pool, run_all
from pipeline.store.parts import scan_parts

_USUAL_LINE_BYTES = 150  # To estimate a source's size where that is not stored.
# Shows whether masking changed a source's text. It is a sum, so it is the same however the lines are divided into
# parts.
_FINGERPRINT = (pl.col("text").hash() % 2**32).sum()


class Stretch(NamedTuple):
    """Consecutive lines of one source, within one part."""

    first_line: int
    part: Path
    offset: int  # Of its first row in the part.
    length: int


class StoredSource(NamedTuple):
    source_id: str
    stored_bytes: int | None
    stretches: list[Stretch]

    @property
    def size(self) -> int:
        return self.stored_bytes or _USUAL_LINE_BYTES * lines_in(self.stretches)


class Reparsed(NamedTuple):
    parsed: ParsedSources
    altered: set[str]  # The sources in which today's rules masked more.


@dataclass(frozen=True)
class _ReparseTask:
    sources: Sequence[StoredSource]
    setup: Setup
    needs_this_process: bool = False

    def __call__(self, on_read: Callable[[int], None] | None = None) -> Reparsed:
        text_of = lru_cache(1)(lambda part: scan_parts([part]).select("text").collect())
        parser, before = self.setup.parser(on_read), Counter[str]()

        def blocks(source: StoredSource) -> Iterator[bytes]:
            for _, part, offset, length in source.stretches:
                lines = text_of(part).slice(offset, length)
                before[source.source_id] += lines.select(_FINGERPRINT).item()
                yield lines["text"].str.join("\n").item().encode() + b"\n"

        for source in self.sources:
            parser.add(source.source_id, blocks(source))
        parsed, after = parser.finish(), Counter[str]()
        for part in parsed.parts:
            if part.table == "lines":
                after.update(dict(part.read().group_by("source_id").agg(_FINGERPRINT).iter_rows()))
        return Reparsed(parsed, {source_id for source_id in after if after[source_id] != before[source_id]})

    def halves(self) -> list["_ReparseTask"]:
        return [replace(self, sources=half) for half in halved(self.sources)]

    def lost(self) -> Reparsed:
        died = SourceStatus("failed", "the worker that read it died, perhaps out of memory")
        return Reparsed(ParsedSources({source.source_id: died for source in self.sources}), set())


def reparse(sources: Sequence[StoredSource], rules: str, staging: Path, options: Options) -> Iterator[Reparsed]:
    """Parses the sources in batches, on this machine's cores. The new parts are written to `staging`."""
    setup = Setup(rules, staging)
    waiting = {source.source_id: source.size for source in sources}
    done, total = 0, sum(waiting.values())
    with open_pool(options.jobs, None) as pool:
        groups = grouped(sources, lambda source: source.size, setup.chunk_bytes, pool.size)
        for reparsed in run_all([_ReparseTask(group, setup) for group in groups], pool):
            yield reparsed
            done += sum(map(waiting.pop, reparsed.parsed.statuses))
            options.on_progress(done, total)


def lines_in(stretches: Sequence[Stretch]) -> int:
    return sum(stretch.length for stretch in stretches)


def stretches_in(parts: Sequence[Path]) -> dict[str, list[Stretch]]:
    """Where each source's lines are. The sources come in the order of the parts, so each part is read about once."""
    stretches: dict[str, list[Stretch]] = defaultdict(list)
    is_start = pl.col("source_id").ne_missing(pl.col("source_id").shift()) | pl.col("line_no").diff().ne_missing(1)
    for part in parts:
        lines = scan_parts([part]).select("source_id", "line_no").collect().with_row_index()
        starts = lines.filter(is_start).with_columns(stop=pl.col("index").shift(-1).fill_null(lines.height))
        for offset, source_id, line_no, stop in starts.iter_rows():
            stretches[source_id].append(Stretch(line_no, part, offset, stop - offset))
    return {source_id: list(_each_line_once(found)) for source_id, found in stretches.items()}


def _each_line_once(stretches: list[Stretch]) -> Iterator[Stretch]:
    """Drops repeats: after a sync of two copies of a store, both copies' parts may hold the same lines."""
    next_line = 1
    for first_line, part, offset, length in sorted(stretches):
        seen = max(next_line - first_line, 0)
        if seen < length:
            yield Stretch(first_line + seen, part, offset + seen, length - seen)
            next_line = first_line + length
