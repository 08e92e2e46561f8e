"""Fetches the files behind a link to a gist or an attachment."""

import io
import re
from typing import IO, Any

from pipeline.github.client import Client, FetchError
from pipeline.github.urls import File, Gist
from pipeline.read.inputs import Input
from pipeline.read.limits import Limits

_MEDIA = re.compile(r"\.(?:png|jpe?g|gif|webp|svg|bmp|tiff?|heic|ico|mp4|mov|webm|avi|mkv)$", re.IGNORECASE)
# GitHub allows 60 requests an hour without a token. This leaves some for the next command, such as a bot's triage.
_MOST_GISTS_WITHOUT_TOKEN = 40


def is_media(name: str) -> bool:
    return bool(_MEDIA.search(name))


class Fetcher:
    def __init__(self, client: Client, limits: Limits) -> None:
        self._client = client
        self._most_bytes = limits.unpacked_bytes(0)  # For one link.
        self._is_token_refused = False
        self._without_token = 0  # How many gists have been requested without the token.

    def files_at(self, link: Gist | File) -> list[Input]:
        """The files, except images and videos. One of a gist's that cannot be fetched comes with its `error` set."""
        if isinstance(link, File):
            return [] if is_media(link.url) else [self._download(link.url, link.url, self._most_bytes)]
        gist, files = self._gist(link), list[Input]()
        for name, file in gist["files"].items():
            if not is_media(name):
                files.append(self._gist_file(f"{link.url}!/{name}", file, sum(one.size for one in files)))
        if gist.get("truncated"):
            files.append(Input(link.url, error="the API lists only its first 300 files; clone it for the rest"))
        return files

    def _gist(self, link: Gist) -> Any:
        """The API's description of a gist.

        The token of GitHub Actions gets a 403 for every gist, though anyone may read one. So we then ask without it.
        """
        path = "/".join(filter(None, ["/gists", link.id, link.revision]))
        if not self._is_token_refused:
            try:
                return self._client.get_object(path, "files")
            except FetchError as error:
                if error.status != 403 or not self._client.has_token:
                    raise
        if self._without_token >= _MOST_GISTS_WITHOUT_TOKEN:
            raise FetchError("this token may not read gists, and only a few an hour can be read without one")
        self._without_token += 1
        gist = self._client.get_object(path, "files", sends_token=False)
        self._is_token_refused = True
        return gist

    def _gist_file(self, path: str, file: Any, bytes_so_far: int) -> Input:
        """Takes the content from the API's answer if it is all there, and else downloads the raw file.

        The API cuts content at 1 MB, and spoils what is not UTF-8. A size that differs from the stated one shows both.
        """
        content = (file.get("content") or "").encode(errors="replace")
        room = self._most_bytes - bytes_so_far
        if not file.get("truncated") and len(content) == file.get("size", len(content)) and len(content) <= room:
            return _fetched(path, io.BytesIO(content), len(content))
        if not isinstance(raw := self._client.host.link(file.get("raw_url") or ""), File):
            return Input(path, error="its content is on another host")
        try:
            whole = self._download(path, raw.url, room)
        except FetchError as error:
            return Input(path, error=str(error))
        if whole.size < file.get("size", 0):
            return Input(path, error=f"only {whole.size:,} of its {file['size']:,} bytes came; clone the gist")
        return whole

    def _download(self, path: str, url: str, most_bytes: int) -> Input:
        file, size, response = self._client.download(url, most_bytes)
        if response.headers.get("content-type", "").startswith("text/html") and not url.endswith((".html", ".htm")):
            raise FetchError("a web page came in its place, as when the host wants a sign-in")
        return _fetched(path, file, size)


def _fetched(path: str, file: IO[bytes], size: int) -> Input:
    return Input(path, size, stamp="fetched", file=file, may_be_export=False)
