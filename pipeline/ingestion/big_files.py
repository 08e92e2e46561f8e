"""Shares one big file of appended runs among workers, by cutting it just before banners.

A cut is a guess. Each piece reports whether it really stood alone, and if one did not, the file is read whole.
"""

import math
import re
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from pipeline.ingestion.batches import BatchReport, Find, Setup
from pipeline.ingestion.growth import Earlier, grown_from
from pipeline.ingestion.parser import ParsedSources, SourceStatus
from pipeline.read.chunks import bounded_by_lines
from pipeline.read.content import Content, Location
from pipeline.read.inputs import Input

PIECE_CHUNKS = 3
_CHUNK_SHARE = 0.75  # A piece also holds its next chunk, and the run that the last one left open.
_ABOVE_BYTES = 400
_PLAIN_LOG = re.compile(rb"\d{4}[-/]\d\d[-/]\d\d[ T](?!.* etl record: )")  # A recording's runs share its notes.
_BANNER = re.compile(rb"[-/\d T:.+Z]+ \[INFO\] +(?:Terraform|OpenTofu) version: (?:.*\n){1,9}?.*\] +CLI args: .*\n")
# A built-in plugin's banner starts no run, and a preamble starts it earlier.
_MISLEADING = re.compile(rb'"internal-plugin"|temp file log sink|currently unreliable')


@dataclass(frozen=True)
class Piece:
    input: Input
    setup: Setup
    source_id: str
    start: int
    stop: int
    first_line: int
    lines: int | None  # None for the last.
    needs_this_process: bool = False

    def __call__(self, on_read: Callable[[int], None] | None = None) -> BatchReport:
        parser = self.setup.parser(on_read)
        try:
            with self.input.open() as file:
                content = Content(Location(self.input.label), file, self.stop - self.start, self.start)
                chunk_bytes = math.ceil(_CHUNK_SHARE * self.setup.chunk_bytes)
                blocks = bounded_by_lines(content.blocks(chunk_bytes, self.setup.limits), chunk_bytes)
                parser.add_big(self.source_id, blocks, self.first_line)
        except (FileNotFoundError, PermissionError):
            return self.lost()
        parsed = parser.finish()
        status = parsed.statuses[self.source_id]
        # A lone carriage return ends a line too, and was not counted.
        status.stands_alone &= self.lines in (None, status.counts["lines"])
        return BatchReport([], parsed, self.stop - self.start, self.input)

    def halves(self) -> list["Piece"]:
        return []

    def lost(self) -> BatchReport:
        failed = ParsedSources({self.source_id: SourceStatus("failed")})
        return BatchReport([], failed, self.stop - self.start, self.input)


@dataclass
class CutFile:
    find: Find
    pieces: list[Piece]
    _parsed: list[ParsedSources] = field(default_factory=list)

    def collect(self, parsed: ParsedSources) -> bool:
        """Returns whether every piece is in."""
        self._parsed.append(parsed)
        return len(self._parsed) == len(self.pieces)

    def joined(self) -> BatchReport | None:
        """What reading the file whole would have given, or None if the pieces cannot give it."""
        statuses = [parsed.statuses[self.find.source_id] for parsed in self._parsed]
        if not all(status.name == "ingested" and status.stands_alone for status in statuses):
            return None
        whole = SourceStatus("ingested", None, sum((status.counts for status in statuses), Counter()))
        parts = [part for parsed in self._parsed for part in parsed.parts]
        return BatchReport([self.find], ParsedSources({self.find.source_id: whole}, parts))


def cut(item: Input, setup: Setup, earlier: list[Earlier]) -> CutFile | None:
    """Hashes the file and finds where to cut it, in one pass. `earlier` has what it may have grown from."""
    try:
        with item.open() as file, ThreadPoolExecutor(1) as thread:
            if not _PLAIN_LOG.match(file.read(64)):
                return None
            survey = _Survey(PIECE_CHUNKS * setup.chunk_bytes, thread)
            ids = Content(Location(item.label), file, item.size).identify([one.size for one in earlier], survey.feed)
            cuts = survey.cuts()
    except OSError:
        return None  # Reading it whole will name the cause.
    if len(cuts) < 2:
        return None
    source_id, ends = ids[item.size], [*cuts[1:], (item.size, None)]
    pieces = [
        Piece(item, setup, source_id, start, stop, line, None if next_line is None else next_line - line)
        for (start, line), (stop, next_line) in zip(cuts, ends, strict=True)
    ]
    grew_from = grown_from(earlier, ids, item.size)
    return CutFile(Find(item, Location(item.label), source_id, item.size, grew_from), pieces)


class _Survey:
    """Finds the offset and line number of each cut, in a thread of its own: hashing lets that run meanwhile."""

    def __init__(self, piece_bytes: int, thread: ThreadPoolExecutor) -> None:
        self._piece_bytes, self._thread = piece_bytes, thread
        self._cuts, self._position, self._line_no = [(0, 1)], 0, 1
        self._reading: Future[None] | None = None

    def feed(self, data: bytes) -> None:
        self.cuts()  # So that data does not pile up.
        self._reading = self._thread.submit(self._read, data)

    def cuts(self) -> list[tuple[int, int]]:
        if self._reading:
            self._reading.result()
        return self._cuts

    def _read(self, data: bytes) -> None:
        cuts, position = self._cuts, self._position
        at = max(cuts[-1][0] + self._piece_bytes - position, 0)
        while (at := _next_banner(data, at)) > max(cuts[-1][0] - position, 0):
            cuts.append((position + at, self._line_no + data.count(b"\n", 0, at)))
            at += self._piece_bytes
        self._position += len(data)
        self._line_no += data.count(b"\n")


def _next_banner(data: bytes, start: int) -> int:
    while (start := data.find(b"version: ", start) + 1) > 0:
        line = data.rfind(b"\n", 0, start) + 1
        banner = _BANNER.match(data, line)
        if line > _ABOVE_BYTES and banner and not _MISLEADING.search(data, line - _ABOVE_BYTES, banner.end()):
            return line
    return -1
