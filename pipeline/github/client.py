"""Makes requests to one GitHub host. It sends the token only to the API, waits out rate limits, and retries faults."""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from email.utils import parsedate_to_datetime
from typing import IO, Any, NamedTuple
from urllib.parse import urlencode

import httpx2

from pipeline.errors import EtlError
from pipeline.github.urls import Host
from pipeline.read.limits import MB
from pipeline.settings import number_from_environment

_SILENT_SECONDS = 30
_PAUSES_SECONDS = (0.5, 2)  # Before the second try, and before the third.
_MOST_REDIRECTS = 5
_MOST_WAITS = 5  # For one request.
_LONGEST_WAIT_SECONDS = 3700  # A rate limit resets within an hour.
_UNSTATED_WAIT_SECONDS = 60  # If a response gives no time, GitHub's documentation asks for a minute.
_MOST_JSON_BYTES = 400 * MB  # A gist lists up to 300 files, with 1 MB of each.


class FetchError(Exception):
    """The message is fit to print and to store: it has neither a token nor a signed URL."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_gone(self) -> bool:
        return self.status in (404, 410)


class HostError(FetchError):
    """The host cannot be reached or will not serve us, so that other requests would fail too."""


class Download(NamedTuple):
    file: IO[bytes]  # A temporary file, positioned at its start.
    size: int
    response: httpx2.Response


class Client:
    def __init__(self, host: Host, notify: Callable[[str], None]) -> None:
        self.host, self.notify = host, notify
        self.before_waiting: Callable[[], None] = lambda: None  # An ingest commits here, as a wait may last an hour.
        self.requests_left: int | None = None  # In this hour, if the API has said so.
        self._token = os.environ.get(host.token_variable or "", "").strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise EtlError(f"${host.token_variable} holds characters that no token has.")
        self._time_limit_s = number_from_environment("ETL_DOWNLOAD_SECONDS", 300)
        self._http = httpx2.Client(
            timeout=min(_SILENT_SECONDS, self._time_limit_s), headers={"User-Agent": "terraform-log-etl"}
        )

    def close(self) -> None:
        self._http.close()

    @property
    def has_token(self) -> bool:
        return bool(self._token)

    @property
    def token_advice(self) -> str:
        return f"Set ${self.host.token_variables[0]}, for instance to what `gh auth token` prints."

    def get_object(self, path: str, *keys: str, sends_token: bool = True) -> dict[str, Any]:
        """One object of the API, which must have these keys."""
        answer, _ = self._get_json(path, sends_token)
        if not (isinstance(answer, dict) and answer.keys() >= set(keys)):
            raise self._not_github_error()
        return answer

    def get_page(self, path: str, query: Mapping[str, str] | None = None) -> tuple[list[Any], str | None]:
        """One page of a list, and the URL of the next. `path` may be such a URL."""
        answer, following = self._get_json(f"{path}?{urlencode(query)}" if query else path, sends_token=True)
        if not isinstance(answer, list):
            raise self._not_github_error()
        return answer, following

    def get_all_pages(self, path: str) -> Iterator[Any]:
        """The items of all pages of a list."""
        listed, following = self.get_page(path, {"per_page": "100"})
        yield from listed
        while following:
            listed, following = self.get_page(following)
            yield from listed

    def _get_json(self, path: str, sends_token: bool) -> tuple[Any, str | None]:
        url = f"{self.host.api}{path}" if path.startswith("/") else path
        if not self._is_api(url):
            raise FetchError("the API names a page on another host")
        file, _, response = self.download(url, _MOST_JSON_BYTES, sends_token)
        with file:
            try:
                return json.load(file), response.links.get("next", {}).get("url")
            except ValueError:
                raise self._not_github_error() from None

    def _not_github_error(self) -> FetchError:
        return FetchError(f"{self.host.name} does not answer as GitHub's API does")

    def _is_api(self, url: str) -> bool:
        return url.startswith(f"{self.host.api}/")

    def download(self, url: str, most_bytes: int, sends_token: bool = False) -> Download:
        """Tries again after a fault of the host, and waits out a rate limit."""
        pauses, waits = list(_PAUSES_SECONDS), 0
        while True:
            try:
                download = self._get_with_redirects(url, most_bytes, sends_token)
            except httpx2.InvalidURL:
                raise FetchError("it is no valid URL") from None
            except httpx2.HTTPError as error:
                cause = str(error).partition("?")[0] or type(error).__name__
                failure: FetchError = HostError(f"{httpx2.URL(url).host} cannot be reached, or broke off: {cause}")
            else:
                response = download.response
                if response.is_success:
                    return download
                with download.file as body:
                    seconds = _rate_limit_seconds(response, body.read(2000))
                if seconds is not None:
                    waits += 1
                    self._wait_for_rate_limit(
                        seconds, waits, is_anonymous=self.has_token and self._is_api(url) and not sends_token
                    )
                    continue
                failure = self._failure(response)
                if not response.is_server_error:
                    raise failure
            if not pauses:
                raise failure
            time.sleep(pauses.pop(0))

    def _get_with_redirects(self, url: str, most_bytes: int, sends_token: bool) -> Download:
        """Follows redirects by hand, so that the token goes only with requests to the API, and never to a file host."""
        deadline = time.monotonic() + self._time_limit_s
        for _ in range(_MOST_REDIRECTS + 1):
            headers = {"Accept": "application/vnd.github+json"} if self._is_api(url) else {}
            if headers and sends_token and self._token:
                headers["Authorization"] = f"Bearer {self._token}"
            with self._http.stream("GET", url, headers=headers) as response:
                if (left := response.headers.get("x-ratelimit-remaining", "")).isdecimal():
                    self.requests_left = int(left)
                if response.next_request is None:
                    return self._save_body(response, most_bytes, deadline)
                url = str(response.next_request.url)
        raise FetchError("it redirects too often")

    def _save_body(self, response: httpx2.Response, most_bytes: int, deadline: float) -> Download:
        """Copies the body to a temporary file, within the limits on size and time. An image or a video is not read."""
        file = tempfile.SpooledTemporaryFile(MB)  # noqa: SIM115 (the caller closes it)
        is_media = response.headers.get("content-type", "").startswith(("image/", "video/"))
        for data in () if is_media else response.iter_bytes():
            file.write(data)
            if response.is_success and file.tell() > most_bytes:
                limit = f"{most_bytes / MB:g} MB; raise --max-unpacked-mb of `etl ingest` to read it"
                with closing(file):
                    raise FetchError(f"the download is larger than {limit}")
            if time.monotonic() > deadline:
                with closing(file):
                    raise FetchError(f"the download took over {self._time_limit_s:g} s; raise $ETL_DOWNLOAD_SECONDS")
        size = file.tell()
        file.seek(0)
        return Download(file, size, response)

    def _wait_for_rate_limit(self, seconds: float, count: int, is_anonymous: bool) -> None:
        """`is_anonymous` means that our token could not be used for this request. It then fails rather than wait."""
        if is_anonymous or count > _MOST_WAITS or seconds > _LONGEST_WAIT_SECONDS:
            raise HostError(f"the rate limit of {self.host.name} is used up; try again later")
        until = time.monotonic() + seconds
        length = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"
        advice = "" if self.has_token else f" A token raises the limit. {self.token_advice}"
        self.notify(f"Waiting {length} for the rate limit of {self.host.name}.{advice}")
        self.before_waiting()
        time.sleep(max(until - time.monotonic(), 0))

    def _failure(self, response: httpx2.Response) -> FetchError:
        status = response.status_code
        status_line = f"{status} {httpx2.codes.get_reason_phrase(status)}".strip()
        if status == 401 and "Authorization" in response.request.headers:
            return HostError(
                f"{self.host.name} refuses the token in ${self.host.token_variable} ({status_line})", status
            )
        if status == 401 and self._is_api(str(response.url)) and not self.has_token:
            return HostError(f"{self.host.name} wants a token ({status_line}). {self.token_advice}", status)
        return FetchError(f"{response.url.host} answered {status_line}", status)


def _rate_limit_seconds(response: httpx2.Response, body: bytes) -> float | None:
    """How long to wait, if the answer is a rate limit."""
    headers = response.headers
    if response.status_code not in (403, 429):
        return None
    if (after := headers.get("retry-after", "")).isdecimal():
        return int(after)
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        # By the host's clock, as ours may be off.
        now = parsedate_to_datetime(headers["date"]).timestamp() if "date" in headers else time.time()
        return max(int(reset) - now, 1)
    return _UNSTATED_WAIT_SECONDS if response.status_code == 429 or b"rate limit" in body.lower() else None
