"""Lists and reads objects on S3, through pyarrow."""

import io
import os
from functools import lru_cache
from typing import IO, Any

S3 = "s3://"
UNUSABLE_KEY = "a key with `//` or a leading `/` cannot be read; copy the object to a key without"
_BUFFER_BYTES = 4 << 20  # Each read of an object is a request.
_SILENT_SECONDS = 60  # The default of 3 s is less than a large bucket can take to start a listing.
_SENTINEL = os.urandom(16)


class DownloadError(OSError):
    """An object was opened, and then did not arrive whole."""


def s3_of(url: str) -> Any:
    settings = tuple(sorted(item for item in os.environ.items() if item[0].startswith("AWS_")))
    return _connection(url.removeprefix(S3).partition("/")[0], settings)


@lru_cache(8)
def _connection(bucket: str, settings: tuple[tuple[str, str], ...]) -> Any:
    """Cached, so that a bucket's objects share it. With `settings` in the key, new credentials take effect."""
    from pyarrow import fs

    named = dict(settings)
    region = named.get("AWS_REGION") or named.get("AWS_DEFAULT_REGION")
    endpoint = named.get("AWS_ENDPOINT_URL_S3") or named.get("AWS_ENDPOINT_URL")
    if region is None and endpoint is None:
        region = fs.resolve_s3_region(bucket)
    return fs.S3FileSystem(region=region or "us-east-1", endpoint_override=endpoint, request_timeout=_SILENT_SECONDS)


def has_usable_key(url: str) -> bool:
    """S3 allows a key with `//` or a leading `/`, and lists it, but pyarrow refuses it as a path."""
    return "//" not in f"/{url.removeprefix(S3)}"


def list_objects(url: str) -> list[Any]:
    """pyarrow's `FileInfo` of the object at `url`, else of those in the folder `url`, else of those that start with it.

    With a closing `/`, the folder comes before the object.
    """
    from pyarrow import fs

    if not has_usable_key(url.rstrip("/")):
        raise OSError(UNUSABLE_KEY)
    s3, key = s3_of(url), url.removeprefix(S3).rstrip("/")

    def the_object() -> list[Any]:
        return [s3.get_file_info(key)]

    def in_folder(folder: str = key) -> list[Any]:
        return list(s3.get_file_info(fs.FileSelector(folder, recursive=True, allow_not_found=True)))

    def with_prefix() -> list[Any]:
        return [item for item in in_folder(key.rpartition("/")[0]) if item.path.startswith(key)] if "/" in key else []

    refusal = None
    for lookup in (in_folder, the_object) if url.endswith("/") else (the_object, in_folder, with_prefix):
        try:
            if objects := [item for item in lookup() if item.is_file]:
                return objects
        except OSError as error:
            # A policy that grants only `p/*` refuses to say whether there is an object `p`.
            if lookup is not the_object or "ACCESS_DENIED" not in str(error):
                raise
            refusal = error
    raise refusal or FileNotFoundError("No objects under this prefix")


def open_object(url: str) -> IO[bytes]:
    return io.BufferedReader(_CheckedStream(s3_of(url).open_input_file(url.removeprefix(S3))), _BUFFER_BYTES)


class _CheckedStream(io.RawIOBase):
    """Raises DownloadError if the transfer fails, so that it is not mistaken for a damaged archive."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._file.seek(offset, whence))

    def readall(self) -> bytes:
        """Reads the rest in one request. The base class would make one for every few kilobytes."""
        return self.read(self._file.size() - self._file.tell()) or b""

    def readinto(self, buffer: Any) -> int:
        # If a response with no Content-Length is cut short, pyarrow still reports a full read. So random bytes are put
        # where the data should end. If they are still there afterwards, it did not arrive.
        expected = min(len(buffer), self._file.size() - self._file.tell())
        end = memoryview(buffer)[max(expected - len(_SENTINEL), 0) : expected]
        end[:] = _SENTINEL[: len(end)]
        try:
            count = int(self._file.readinto(buffer))
        except OSError as error:
            raise DownloadError(f"the download failed or was cut short: {error}") from error
        if count < expected or end == _SENTINEL:
            raise DownloadError("the download was cut short")
        return count
