"""One unpacked file that may be a log: where it was found, its id, and its text in blocks of whole lines."""

import hashlib
import io
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO

import webencodings

from pipeline.read.issues import Issue
from pipeline.read.limits import MB, Limits, RefusedError

READ_BYTES = 1 << 20
ID_LENGTH = 14
_CARRIAGE_RETURN = re.compile("\r\r*\n?")  # Not `\r+`: Python finds a pattern that starts with a literal far faster.


class NotTextError(Exception):
    """The content is empty or binary."""


@dataclass(frozen=True)
class Location:
    """A row of the table `locations`. Only an issue's text has more than a path."""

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
    offset: int = 0  # Where in the file it starts.
    issue: Issue | None = None

    def identify(
        self, prefix_sizes: Collection[int] = (), on_read: Callable[[bytes], None] | None = None
    ) -> dict[int, str]:
        """The id of the whole content, and of its first N bytes for each N in `prefix_sizes`, by size.

        A prefix that has the id of a stored source shows that the file has grown from it. `on_read` sees all the bytes.
        """
        digest, ids, position = hashlib.sha256(), {}, 0
        for size in sorted({self.size, *(size for size in prefix_sizes if size < self.size)}):
            for data in self._read(position, size):
                if on_read:
                    on_read(data)
                digest.update(data)
            ids[size], position = digest.hexdigest()[:ID_LENGTH], size
        return ids

    def blocks(self, block_bytes: int, limits: Limits) -> Iterator[bytes]:
        """The text as UTF-8, in blocks of about `block_bytes`. Every line ends in one line feed."""
        if self.size <= 1.25 * block_bytes:  # Make one block of it: a small second one would cost nearly as much.
            block_bytes *= 2
        longest = int(limits.line_mb * MB)
        block, line_bytes = io.BytesIO(), 0  # `line_bytes` is the length so far of a line that has not ended.
        for piece in self._decoded(min(block_bytes, READ_BYTES, longest)):
            first_end = piece.find(b"\n") + 1
            if line_bytes + (first_end or len(piece)) > longest:
                raise RefusedError(
                    f"a line is longer than {limits.line_mb:g} MB; raise --max-line-mb of `etl ingest` to read it"
                )
            line_bytes = len(piece) - piece.rfind(b"\n") - 1 + (0 if first_end else line_bytes)
            if block.tell() >= block_bytes and 0 < first_end < len(piece):
                block.write(piece[:first_end])
                yield _take_content(block)
                piece = piece[first_end:]
            block.write(piece)
        if not block.tell():
            raise NotTextError("empty file")
        block.write(b"\n" * (line_bytes > 0))
        yield _take_content(block)

    def _decoded(self, read_bytes: int) -> Iterator[bytes]:
        """The text as UTF-8 with plain line feeds, in pieces that may end in mid-line. UTF-16 is known by its BOM."""
        decoded, _ = webencodings.iter_decode(self._read(0, self.size, read_bytes), "utf-8")
        held = ""
        for index, piece in enumerate(decoded):
            head = piece[:8192] if index == 0 else ""
            if head.count("\0") + head.count("\ufffd") > len(head) / 5:
                raise NotTextError("not text: binary, or UTF-16 without a byte order mark")
            if held or "\r" in piece:
                # A `\r` at the end may be the first half of `\r\n`, so it waits for the next piece.
                whole = (held + piece).rstrip("\r")
                piece, held = _CARRIAGE_RETURN.sub("\n", whole), "\r" * piece.endswith("\r")
            yield piece.encode()
        yield b"\n" * bool(held)

    def _read(self, start: int, end: int, read_bytes: int = READ_BYTES) -> Iterator[bytes]:
        self.file.seek(self.offset + start)
        while start < end:
            data = self.file.read(min(read_bytes, end - start))
            if not data:
                raise OSError("the file shrank while it was read")
            start += len(data)
            yield data


def _take_content(buffer: io.BytesIO) -> bytes:
    """Empties the buffer and returns what it held, so that only the caller keeps the block in memory."""
    content = buffer.getvalue()
    buffer.seek(0)
    buffer.truncate()
    return content


def id_of_path(path: str) -> str:
    """The id of an input that could not be read, and so has no content to hash."""
    return hashlib.sha256(f"unreadable:{path}".encode()).hexdigest()[:ID_LENGTH]
