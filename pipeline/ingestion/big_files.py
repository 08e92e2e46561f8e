"""Lets several workers share one big file of appended runs, by cutting it into pieces just above version banners.

    2026-01-02T03:04:05.000Z [INFO]  Terraform version: 1.9.8

A run usually starts there, but not always. So each piece reports whether it could be parsed without the lines around
it. If one could not, the pieces' rows are dropped and one worker reads the whole file.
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

PIECE_CHUNKS = 3  # A piece is about this many chunks long.
# A piece is read in smaller chunks, since its worker also holds the next chunk and the run that is still open.
_CHUNK_SHARE = 0.75
_ABOVE_BYTES = 400  # How far above a banner `_MISLEADING` is looked for.
# Only a log that starts with a date is cut. One of `etl record` is not, as all its runs need the notes at its top.
_PLAIN_LOG = re.compile(rb"\d{4}[-/]\d\d[-/]\d\d[ T](?!.* etl record: )")
_BANNER = re.compile(rb"[-/\d T:.+Z]+ \[INFO\] +(?:Terraform|OpenTofu) version: (?:.*\n){1,9}?.*\] +CLI args: .*\n")
# No cut is made at the banner of a built-in plugin, which is within a run, nor below lines that some releases log
# above their banner, where the run starts earlier.
_MISLEADING = re.compile(rb'"internal-plugin"|temp file log sink|currently unreliable')


@dataclass(frozen=True)
class FilePiece:
    """A task for a worker, as a `Batch` is: the bytes from `start` to `stop`."""

    input: Input
    setup: Setup
    source_id: str
    start: int
    stop: int
    first_line: int
    lines: int | None  # How many it should have. None for the last piece.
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
        # `cut` counted only line feeds. If a lone `\r` ended a line too, the later pieces have wrong line numbers.
        status.stands_alone &= self.lines in (None, status.counts["lines"])
        return BatchReport([], parsed, self.stop - self.start, self.input)

    def halves(self) -> list["FilePiece"]:
        return []

    def lost(self) -> BatchReport:
        failed = ParsedSources({self.source_id: SourceStatus("failed")})
        return BatchReport([], failed, self.stop - self.start, self.input)


@dataclass
class CutFile:
    find: Find
    pieces: list[FilePiece]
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
    """Hashes the file and finds where to cut it, in one pass. None if it cannot be cut.

    `earlier` has the stored sources that the file may have grown from.
    """
    try:
        with item.open() as file, ThreadPoolExecutor(1) as thread:
            if not _PLAIN_LOG.match(file.read(64)):
                return None
            finder = _CutFinder(PIECE_CHUNKS * setup.chunk_bytes, thread)
            ids = Content(Location(item.label), file, item.size).identify([one.size for one in earlier], finder.feed)
            cuts = finder.cuts()
    except OSError:
        return None  # Reading it whole will name the cause.
    if len(cuts) < 2:
        return None
    source_id, ends = ids[item.size], [*cuts[1:], (item.size, None)]
    pieces = [
        FilePiece(item, setup, source_id, start, stop, line, None if next_line is None else next_line - line)
        for (start, line), (stop, next_line) in zip(cuts, ends, strict=True)
    ]
    grew_from = grown_from(earlier, ids, item.size)
    return CutFile(Find(item, Location(item.label), source_id, item.size, grew_from), pieces)


class _CutFinder:
    """Finds the offset and line number of each cut. It works in a thread, since hashing releases Python's lock."""

    def __init__(self, piece_bytes: int, thread: ThreadPoolExecutor) -> None:
        self._piece_bytes, self._thread = piece_bytes, thread
        self._cuts, self._position, self._line_no = [(0, 1)], 0, 1
        self._reading: Future[None] | None = None

    def feed(self, data: bytes) -> None:
        self.cuts()  # Waits for the last data to be searched, so that it does not pile up in memory.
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
