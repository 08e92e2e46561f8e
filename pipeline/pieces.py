"""Shares one big file of appended runs among workers, by cutting it just before banners.

A cut is a guess. Each piece reports whether it really stood alone, and if one did not, the file is read whole.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from pipeline.batches import Result, Setup, Sighting, grown_from
from pipeline.loading import Loaded, Outcome
from pipeline.read.content import ID_LENGTH, Content, Location
from pipeline.read.inputs import Input

PIECE_CHUNKS = 3
_READ_BYTES = 2 << 20
_ABOVE_BYTES = 400
_PLAIN_LOG = re.compile(rb"\d{4}[-/]\d\d[-/]\d\d[ T]")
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

    def __call__(self, on_read: Callable[[int], None] | None = None) -> Result:
        loader = self.setup.loader(on_read)
        try:
            with self.input.open() as file:
                content = Content(Location(self.input.label), file, self.stop - self.start, self.start)
                loader.add_big(
                    self.source_id, content.blocks(self.setup.chunk_bytes, self.setup.limits), self.first_line
                )
        except (FileNotFoundError, PermissionError):
            return self.lost()
        loaded = loader.finish()
        outcome = loaded.outcomes[self.source_id]
        # A lone carriage return ends a line too, and was not counted.
        outcome.stands_alone &= self.lines in (None, outcome.counts["lines"])
        return Result([], loaded, self.input, self.stop - self.start)

    def halves(self) -> list["Piece"]:
        return []

    def lost(self) -> Result:
        return Result([], Loaded({self.source_id: Outcome("failed")}), self.input, self.stop - self.start)


@dataclass
class CutFile:
    sighting: Sighting
    pieces: list[Piece]
    _loaded: list[Loaded] = field(default_factory=list)

    def collect(self, loaded: Loaded) -> bool:
        """Returns whether every piece is in."""
        self._loaded.append(loaded)
        return len(self._loaded) == len(self.pieces)

    def joined(self) -> Result | None:
        """What reading the file whole would have given, or None if the pieces cannot give it."""
        outcomes = [loaded.outcomes[self.sighting.source_id] for loaded in self._loaded]
        if not all(outcome.status == "ingested" and outcome.stands_alone for outcome in outcomes):
            return None
        whole = Outcome("ingested", None, sum((outcome.counts for outcome in outcomes), Counter()))
        parts = [part for loaded in self._loaded for part in loaded.parts]
        return Result([self.sighting], Loaded({self.sighting.source_id: whole}, parts))


def cut(item: Input, setup: Setup, earlier: Mapping[str, int]) -> CutFile | None:
    """Hashes the file and finds where to cut it, in one pass. `earlier` has the sources stored from its path."""
    try:
        with item.open() as file:
            if not _PLAIN_LOG.match(file.read(16)):
                return None
            file.seek(0)
            ids, cuts = _survey(file, item.size, PIECE_CHUNKS * setup.chunk_bytes, set(earlier.values()))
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
    return CutFile(Sighting(item, Location(item.label), source_id, item.size, grew_from), pieces)


def _survey(file: Any, size: int, piece_bytes: int, prefixes: set[int]) -> tuple[dict[int, str], list[tuple[int, int]]]:
    """The ids of the file and its prefixes by size, and the offset and line number of each cut."""
    digest, ids, cuts = hashlib.sha256(), {}, [(0, 1)]
    position, line_no, data = 0, 1, bytearray(_READ_BYTES)
    with ThreadPoolExecutor(1) as counter:
        for stop in sorted({size, *(prefix for prefix in prefixes if prefix < size)}):
            while position < stop:
                if len(data) != (length := min(_READ_BYTES, stop - position)):
                    data = bytearray(length)
                if file.readinto(data) < len(data):
                    raise OSError("the file shrank while it was read")
                # Hashing lets another thread run meanwhile, and counting does not.
                line_feeds = counter.submit(data.count, b"\n")
                digest.update(data)
                at = max(cuts[-1][0] + piece_bytes - position, 0)
                while (at := _next_banner(data, at)) > max(cuts[-1][0] - position, 0):
                    cuts.append((position + at, line_no + data.count(b"\n", 0, at)))
                    at += piece_bytes
                position, line_no = position + len(data), line_no + line_feeds.result()
            ids[stop] = digest.hexdigest()[:ID_LENGTH]
    return ids, cuts


def _next_banner(data: bytearray, start: int) -> int:
    while (start := data.find(b"version: ", start) + 1) > 0:
        line = data.rfind(b"\n", 0, start) + 1
        banner = _BANNER.match(data, line)
        if line > _ABOVE_BYTES and banner and not _MISLEADING.search(data, line - _ABOVE_BYTES, banner.end()):
            return line
    return -1
