"""Runs sources' text through both passes: many small sources as one chunk, a big one chunk by chunk."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Literal, TypeVar

import polars as pl

from pipeline.derive.story import Story, read_stories
from pipeline.errors import shortage
from pipeline.grammar.signatures import Rules
from pipeline.ingestion.floods import FloodFilter
from pipeline.ingestion.tuning import collector_paused
from pipeline.read.chunks import bounded_by_lines, size_in_chunk
from pipeline.read.content import NotTextError
from pipeline.read.limits import RefusedError
from pipeline.runs.assembly import AssembledChunk, Assembler
from pipeline.scan.messages.banner import OtherProgram
from pipeline.scan.messages.recorder import Labelled
from pipeline.scan.scanner import Chunk, scanned
from pipeline.scan.secrets import MASK, mask_line
from pipeline.settings import PARSER_VERSION
from pipeline.store.parts import Part, PartError, PartWriter
from pipeline.tables import extract
from pipeline.tables.runs import RUNS

T = TypeVar("T")

NOT_A_LOG = "no Terraform or OpenTofu output found"
NO_LOG_BUT_A_PLAN = (
    "a plan or state as `terraform show -json` prints it, which is no log and holds secrets in the clear; "
    "give the output of `terraform plan`, `plan -json` or `show PLAN` instead"
)
_SHOWN_AS_JSON = re.compile(rb'\s*\{\s*"format_version": ?"[\d.]+",\s*"terraform_version"')


@dataclass
class SourceStatus:
    """What became of one source. It counts as skipped until one of its runs proves to be Terraform's."""

    name: Literal["ingested", "skipped", "failed"] = "skipped"
    reason: str | None = NOT_A_LOG
    counts: Counter[str] = field(default_factory=Counter)  # Of lines, masked secrets, runs, crashes and problems.
    stands_alone: bool = False  # For a piece of a big file: whether the next piece can be parsed without it.
    label_values: dict[str, set[str]] = field(default_factory=dict)  # By key, from the notes of `etl record`.
    recorded_at: int | None = None  # When the first recording in it began.

    @property
    def labels(self) -> dict[str, str]:
        """The labels that hold for the whole source. If it joins several recordings, those that they all agree on."""
        return {key: min(values) for key, values in self.label_values.items() if len(values) == 1}

    def note(self, story: Story) -> None:
        self.recorded_at = self.recorded_at or story.run.segment.recorded.began_at
        for label in story.run.of(Labelled):
            self.label_values.setdefault(label.key, set()).add(label.value)
        if story.is_terraform and story.run.segment.first_line is not None:
            self.name, self.reason = "ingested", None
        elif self.reason == NOT_A_LOG:
            if other := story.run.first(OtherProgram):
                self.reason = f"{other.program.capitalize()}'s own output, not Terraform's"
            elif story.crashes.foreign:
                self.reason = f"a traceback of {story.crashes.foreign[0][1]}, not of Terraform"

    def columns(self) -> dict[str, object]:
        """What the table `sources` records of it."""
        sizes = {name: self.counts[name] if self.name == "ingested" else None for name in ("lines", "masked")}
        return {"status": self.name, "reason": self.reason, "parser_version": PARSER_VERSION, **sizes}


@dataclass
class ParsedSources:
    statuses: dict[str, SourceStatus] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)


class Parser:
    def __init__(
        self,
        rules: Rules,
        chunk_bytes: int,
        folder: Path | None,
        keeps_lines: bool,
        on_read: Callable[[int], None] | None,
    ) -> None:
        self._rules, self._chunk_bytes, self._folder = rules, chunk_bytes, folder
        self._keeps_lines, self._on_read = keeps_lines, on_read
        self._small: dict[str, bytes] = {}
        self._small_bytes = 0
        self._parsed = ParsedSources()

    def add(self, source_id: str, blocks: Iterator[bytes]) -> None:
        """A source of one block waits for others to fill a chunk. A longer one is parsed at once."""
        if source_id in self._small or source_id in self._parsed.statuses:
            return
        blocks = bounded_by_lines(blocks, self._chunk_bytes)
        try:
            head = deque([next(blocks)])
            if _SHOWN_AS_JSON.match(head[0]):
                raise NotTextError(NO_LOG_BUT_A_PLAN)
            if (second := next(blocks, None)) is not None:
                head.append(second)
                del second
                self.add_big(source_id, chain(_drained(head), blocks))
                return
        except (Exception, pl.exceptions.PanicException) as error:
            self._fail(source_id, error)
            return
        size = size_in_chunk(head[0])
        if self._small_bytes + size > 1.25 * self._chunk_bytes:
            self._flush()
        self._small[source_id] = head[0]
        self._small_bytes += size

    def add_big(self, source_id: str, blocks: Iterable[bytes], first_line: int = 1) -> None:
        try:
            self._parse([source_id], ([block] for block in self._reported(blocks)), first_line)
        except (Exception, pl.exceptions.PanicException) as error:
            self._fail(source_id, error)

    def finish(self) -> ParsedSources:
        self._flush()
        return self._parsed

    def _flush(self) -> None:
        small, self._small, self._small_bytes = list(self._small.items()), {}, 0
        if small:
            self._parse_together(small)

    def _parse_together(self, sources: Sequence[tuple[str, bytes]]) -> None:
        """If that fails, each half is tried apart, and so on, until only the source that trips a bug has failed."""
        try:
            self._parse([source_id for source_id, _ in sources], [[block for _, block in sources]])
        except (Exception, pl.exceptions.PanicException) as error:
            if len(sources) == 1 or isinstance(error, PartError):
                self._fail(sources[0][0], error)
            for half in halved(sources):
                self._parse_together(half)

    def _fail(self, source_id: str, error: BaseException) -> None:
        if isinstance(error, PartError):
            raise error
        is_expected = isinstance(error, NotTextError | RefusedError | OSError)
        reason = str(error) if is_expected else shortage(error) or f"a bug in etl, please report it: {error!r}"
        self._parsed.statuses[source_id] = SourceStatus(
            "skipped" if isinstance(error, NotTextError) else "failed", mask_line(reason[:500])
        )

    def _reported(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            if self._on_read:
                self._on_read(len(block))
            yield block

    def _parse(self, source_ids: Sequence[str], chunks: Iterable[Chunk], first_line: int = 1) -> None:
        statuses = {source_id: SourceStatus() for source_id in source_ids}
        floods, assembler, writer = FloodFilter(), Assembler(source_ids), PartWriter(self._folder)
        for scan, is_last in scanned(chunks, first_line):
            assembled = scan and assembler.add(floods.apply(scan), is_last)
            del scan
            if assembled:
                self._derive(assembled, is_last, statuses, writer)
                del assembled  # Before the next chunk is scanned.
        parts = writer.close()
        if any(status.name == "ingested" for status in statuses.values()):
            self._parsed.parts += parts
        statuses[source_ids[0]].stands_alone = assembler.splitter.stands_alone
        self._parsed.statuses |= statuses

    def _derive(
        self, assembled: AssembledChunk, is_last: bool, statuses: dict[str, SourceStatus], writer: PartWriter
    ) -> None:
        with collector_paused():
            frames = self._tables(assembled, statuses)
        rejected = [source_id for source_id, status in statuses.items() if is_last and status.name != "ingested"]

        def kept(rows: pl.DataFrame) -> pl.DataFrame:
            return rows.filter(~rows["source_id"].is_in(rejected)) if rejected else rows

        for lines in map(kept, assembled.lines):
            masks = lines.filter("has_mask").select("source_id", pl.col("text").str.extract_all(re.escape(MASK)))
            _count(statuses, lines=lines, masked=masks.explode("text"))
            if self._keeps_lines:
                writer.add_lines(lines.drop("has_mask"))
        frames = {name: kept(frame) for name, frame in frames.items()}
        runs = frames.get("runs", RUNS.frame())
        _count(statuses, runs=runs, crashes=runs.filter(outcome="crash"), problems=frames.get("problems", runs.clear()))
        writer.add(frames)

    def _tables(self, assembled: AssembledChunk, statuses: dict[str, SourceStatus]) -> dict[str, pl.DataFrame]:
        stories = read_stories(assembled.runs, self._rules)
        frames = extract(stories, assembled.eval_steps)
        for story in stories:
            statuses[story.run.source_id].note(story)
            story.release()
        return frames


def halved(items: Sequence[T]) -> list[Sequence[T]]:
    """Two halves, or none of a single item."""
    middle = len(items) // 2
    return [items[:middle], items[middle:]] if middle else []


def _drained(blocks: deque[bytes]) -> Iterator[bytes]:
    """Lets go of each block as it is handed on, so that it can be freed."""
    while blocks:
        yield blocks.popleft()


def _count(statuses: dict[str, SourceStatus], **counted: pl.DataFrame) -> None:
    """Adds each frame's number of rows, by source, to the count of that name."""
    for name, rows in counted.items():
        for count, source_id in rows["source_id"].rle().struct.unnest().iter_rows():
            statuses[source_id].counts[name] += count
