"""One candidate log: where it was found, its hash, and its text in blocks of whole lines."""

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO

import webencodings

from pipeline.read.limits import MB, Limits, RefusedError

READ_BYTES = 1 << 20
ID_LENGTH = 14
_CARRIAGE_RETURN = re.compile("\r+\n|\r")


class NotTextError(Exception):
    """The content is empty or binary."""


@dataclass(frozen=True)
class Location:
    path: str
    url: str | None = None
    title: str | None = None
    reported_at: datetime | None = None
    revised_at: datetime | None = None


@dataclass(frozen=True)
class Unreadable:
    location: Location
    reason: str


@dataclass(frozen=True)
class Content:
    location: Location
    file: IO[bytes]  # Seekable, and open only until the next content is asked for.
    size: int  # A file may grow while it is read, so only this much counts.

    def identify(self, prefix_sizes: Collection[int] = ()) -> dict[int, str]:
        """The id of the whole content and of each of its given prefixes, by size."""
        digest, ids, position = hashlib.sha256(), {}, 0
        for size in sorted({self.size, *(size for size in prefix_sizes if size < self.size)}):
            for data in self._read(position, size):
                digest.update(data)
            ids[size], position = digest.hexdigest()[:ID_LENGTH], size
        return ids

    def blocks(self, block_bytes: int, limits: Limits) -> Iterator[bytes]:
        """The text as UTF-8, in blocks of about `block_bytes`. Every line ends in one line feed."""
        block: list[bytes] = []
        size = 0
        for lines in self._whole_lines(min(block_bytes, READ_BYTES), limits):
            if size >= block_bytes:
                yield b"".join(block)
                block, size = [], 0
            block.append((_CARRIAGE_RETURN.sub("\n", lines) if "\r" in lines else lines).encode())
            size += len(block[-1])
        if not block:
            raise NotTextError("empty file")
        yield b"".join(block)

    def _whole_lines(self, read_bytes: int, limits: Limits) -> Iterator[str]:
        longest = int(limits.line_mb * MB)
        pieces, _ = webencodings.iter_decode(self._read(0, self.size, min(read_bytes, longest)), "utf-8")
        rest = ""
        for index, piece in enumerate(pieces):
            head = piece[:8192] if index == 0 else ""
            if head.count("\0") + head.count("\ufffd") > len(head) / 5:
                raise NotTextError("not text: binary, or UTF-16 without a byte order mark")
            # A closing carriage return may be half of a line end, so it waits for the next piece.
            cut = piece.rfind("\n") + 1 or piece.rstrip("\r").rfind("\r") + 1
            if len(rest) + (len(piece) if not cut else max(piece.find("\n"), 0)) > longest:
                raise RefusedError(f"a line is longer than {limits.line_mb:g} MB; raise --max-line-mb to read it")
            if cut:
                yield rest + piece[:cut]
                rest = ""
            rest += piece[cut:]
        if rest:
            yield rest + "\n"

    def _read(self, start: int, end: int, read_bytes: int = READ_BYTES) -> Iterator[bytes]:
        self.file.seek(start)
        while start < end:
            data = self.file.read(min(read_bytes, end - start))
            if not data:
                raise OSError("the file shrank while it was read")
            start += len(data)
            yield data


def id_of_path(path: str) -> str:
    """The id of an input that could not be read, and so has no content to hash."""
    return hashlib.sha256(f"unreadable:{path}".encode()).hexdigest()[:ID_LENGTH]
