"""Unpacks compressed files and archives, which are recognised by their first bytes and may be nested.

A member's path reads `logs.zip!/job/run.log`. That is only a name to show: nothing is ever written to it.
"""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from pipeline.errors import shortage
from pipeline.read.content import READ_BYTES, Content, Location, Unreadable
from pipeline.read.inputs import Input
from pipeline.read.limits import MB, Limits, RefusedError
from pipeline.read.s3 import DownloadError
from pipeline.read.tracker import issues_in
from pipeline.read.zips import CLUTTER, ZIP_MAGIC, members_of

_Contents = Iterator[Content | Unreadable]

_HEAD_BYTES = 512
_SPOOL_BYTES = 32 * MB  # A stream that is longer goes to a temporary file.
# zipfile raises RuntimeError for an encrypted member or an unknown method.
_DAMAGE_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


def _zstd(stream: Any) -> Any:
    import pyarrow

    return pyarrow.CompressedInputStream(stream, "zstd")


# By the pattern of a file's first bytes. A zstd file may also start with a "skippable frame", as `pzstd` writes it.
_CODECS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](?:1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _zstd,
}
_MAGIC = re.compile(b"|".join(b"(%b)" % magic for magic in _CODECS))


def contents_of(item: Input, limits: Limits) -> _Contents:
    """Every file in the input that may be a log. In a damaged archive, the members that can be read still are."""
    location = Location(item.label)
    if item.error:
        yield Unreadable(location, item.error)
        return
    try:
        with item.open() as opened, _seekable(opened, copy=item.is_pipe) as seekable:
            # A file is read three times: to recognise, hash and parse it. On S3 each is a request, so a small one is
            # read into memory first.
            file = io.BytesIO(seekable.read()) if 0 < item.size <= READ_BYTES and not item.share else seekable
            yield from _Unpacker(limits, file.seek(0, io.SEEK_END), item).unpack_file(item.label, file)
    except RefusedError as error:
        yield Unreadable(location, str(error))
    except (OSError, MemoryError) as error:
        yield Unreadable(location, reason_of(error))


def reason_of(error: BaseException) -> str:
    """Why an input could not be read. Reading writes only temporary files, so a full disk is that of `$TMPDIR`."""
    cause = getattr(error, "strerror", None) or str(error)
    if lacking := shortage(error):
        return lacking if isinstance(error, MemoryError) else f"{lacking}: it cannot be unpacked in $TMPDIR ({cause})"
    return cause


@contextmanager
def _seekable(stream: IO[bytes], copy: bool) -> Iterator[IO[bytes]]:
    if not copy:
        yield stream
        return
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        shutil.copyfileobj(stream, spool, READ_BYTES)
        yield spool


class _CountingStream(io.RawIOBase):
    """A stream that reports how much is read from it."""

    def __init__(self, stream: IO[bytes], count_bytes: Callable[[int], None]) -> None:
        self._stream, self._count_bytes = stream, count_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._count_bytes(len(data))
        buffer[: len(data)] = data
        return len(data)


class _Unpacker:
    """Unpacks one input, and refuses it once it is nested too deeply or has grown too large."""

    def __init__(self, limits: Limits, packed_bytes: int, item: Input) -> None:
        self._share, self._may_be_export = item.share, item.may_be_export
        self._max_depth = limits.archive_depth
        self._max_bytes = limits.unpacked_bytes(packed_bytes)
        # Counted for each depth apart, or the bytes of a .tar.gz would count once as the tar and again as its members.
        self._unpacked = [0] * (limits.archive_depth + 1)

    def unpack_file(self, path: str, file: IO[bytes]) -> _Contents:
        file.seek(0)
        head = file.read(_HEAD_BYTES)
        file.seek(0)
        yield from self._unpack(path, file, head, depth=0)

    def _unpack_inner(self, path: str, open_stream: Callable[[], Any], depth: int) -> _Contents:
        if depth > self._max_depth:
            raise RefusedError(
                f"packed more than {self._max_depth} deep; raise --max-archive-depth of `etl ingest` to read it"
            )

        def count_bytes(count: int) -> None:
            self._unpacked[depth] += count
            if self._unpacked[depth] > self._max_bytes:
                size = self._max_bytes / MB
                raise RefusedError(
                    f"unpacks to more than {size:g} MB; raise --max-unpacked-mb of `etl ingest` to read it"
                )

        try:
            stream = io.BufferedReader(_CountingStream(open_stream(), count_bytes))
            head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
        except _DAMAGE_ERRORS as error:
            yield _damaged(path, error)
        else:
            yield from self._unpack(path, stream, head, depth)

    def _unpack(self, path: str, stream: IO[bytes], head: bytes, depth: int) -> _Contents:
        try:
            if magic := _MAGIC.match(head):
                codec = list(_CODECS.values())[(magic.lastindex or 1) - 1]
                yield from self._unpack_inner(path, lambda: codec(stream), depth + 1)
            elif head[257:262] == b"ustar":
                yield from self._tar_members(path, stream, depth)
            else:
                with _seekable(stream, copy=depth > 0) as file:
                    if head.startswith(ZIP_MAGIC):
                        yield from self._zip_members(path, file, depth)
                    else:
                        content = Content(Location(path), file, file.seek(0, io.SEEK_END))
                        yield from (self._may_be_export and issues_in(content, head)) or [content]
        except _DAMAGE_ERRORS as error:
            yield _damaged(path, error)

    def _tar_members(self, path: str, stream: IO[bytes], depth: int) -> _Contents:
        with tarfile.open(fileobj=stream, mode="r|", errors="replace") as archive:
            for member in archive:
                if member.isfile() and not CLUTTER.search(member.name):
                    name = f"{path}!/{member.name.removeprefix('./')}"
                    yield from self._unpack_inner(name, partial(archive.extractfile, member), depth + 1)
        while stream.read(READ_BYTES):  # Read to the end, where gzip tests its checksum.
            pass

    def _zip_members(self, path: str, file: IO[bytes], depth: int) -> _Contents:
        with zipfile.ZipFile(file) as archive:
            for index, member in enumerate(members_of(archive)):
                if depth > 0 or self._share is None or index in self._share.members:
                    yield from self._unpack_inner(
                        f"{path}!/{member.filename}", partial(archive.open, member), depth + 1
                    )


def _damaged(path: str, error: Exception) -> Unreadable:
    """Says that an archive is damaged, unless zipfile or tarfile only met a failed download or a full disk."""
    for cause in (error, error.__context__):
        if cause and (isinstance(cause, DownloadError) or shortage(cause)):
            return Unreadable(Location(path), reason_of(cause))
    may_be_cut = isinstance(error, EOFError | zipfile.BadZipFile | tarfile.ReadError)
    hint = ". It may be a download that was cut short" if may_be_cut else ""
    return Unreadable(Location(path), f"damaged or unreadable archive: {error}{hint}")
