"""Parses GitHub's URLs: which host, and which repository, issue, gist or attachment on it."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from pipeline.errors import EtlError
from pipeline.read.links import without_credentials

_GITHUB_COM = ("github.com", "www.github.com", "gist.github.com", "gist.githubusercontent.com")
_NAME = r"(?!\.+(?:/|$))[\w.-]+"  # Never `..`, by which a link could lead to another page of the host.
_FILE = r"(?!(?:\.|%2[Ee])+$)[^/\\]+"
# /ada/5f3a9, /ada/5f3a9/REVISION, /ada/5f3a9/raw/REVISION/crash.log
_GIST = re.compile(
    rf"/(?:{_NAME}/)?(?P<id>[0-9a-f]{{5,40}})"
    rf"(?:(?P<raw>/raw(?:/[0-9a-f]{{40}})?(?:/{_FILE})?)|/(?P<revision>[0-9a-f]{{40}})|/revisions|\.git|\.js)?"
)
# /user-attachments/files/123/crash.log, /OWNER/REPO/files/123/crash.log
_ATTACHMENT = re.compile(rf"/(?:user-attachments|{_NAME}/{_NAME})/files/\d+/{_FILE}")
# /OWNER/REPO, /OWNER/REPO.git, /OWNER/REPO/issues, /OWNER/REPO/issues/12
_TRACKER = re.compile(rf"/(?P<name>{_NAME}/{_NAME}?)(?:\.git|/issues|/(?:issues|pull)/(?P<number>\d+))?")


@dataclass(frozen=True)
class Gist:
    """All the files of a gist. Two links to the same one compare equal, however they are spelled."""

    id: str
    revision: str | None
    url: str = field(compare=False)


@dataclass(frozen=True)
class File:
    """An attachment, or one raw file of a gist."""

    url: str


@dataclass(frozen=True)
class Repository:
    name: str  # `owner/name`.
    url: str


@dataclass(frozen=True)
class IssuePage:
    repository: str
    number: int
    url: str


@dataclass(frozen=True)
class Host:
    scheme: str
    name: str  # With its port, if it has one.

    @property
    def _is_run_by_github(self) -> bool:
        return self.name == "github.com" or self.name.endswith(".ghe.com")

    @property
    def api(self) -> str:
        return f"https://api.{self.name}" if self._is_run_by_github else f"{self.scheme}://{self.name}/api/v3"

    @property
    def token_variables(self) -> tuple[str, str]:
        """Those that `gh` reads for this host, in its order."""
        if self._is_run_by_github:
            return "GH_TOKEN", "GITHUB_TOKEN"
        return "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"

    @property
    def token_variable(self) -> str | None:
        """The first of those variables that is set."""
        return next((name for name in self.token_variables if os.environ.get(name, "").strip()), None)

    def link(self, url: str) -> Gist | File | None:
        """What the URL names, if that is a gist or an attachment on this host."""
        _, name, path = _parts(url)
        rebuilt = f"{self.scheme}://{name}{path}"
        own = _GITHUB_COM if self.name == "github.com" else (self.name, f"gist.{self.name}")
        if name not in own:
            return None
        is_gist_host = name != self.name and name.startswith("gist.")
        if is_gist_host or (self.name != "github.com" and path.startswith("/gist/")):
            gist = _GIST.fullmatch(path if is_gist_host else path.removeprefix("/gist"))
            return gist and (File(rebuilt) if gist["raw"] else Gist(gist["id"], gist["revision"], rebuilt))
        return File(rebuilt) if _ATTACHMENT.fullmatch(path) else None


def named_by(url: str) -> tuple[Host, Repository | IssuePage | Gist | File]:
    """The host of a URL that the user gave, and what it names there."""
    scheme, name, path = _parts(url)
    host = Host("https", "github.com") if name in _GITHUB_COM else Host(scheme, name.removeprefix("gist."))
    if link := host.link(url):
        return host, link
    if name and not name.startswith("gist.") and (tracker := _TRACKER.fullmatch(path)):
        page = f"{host.scheme}://{host.name}/{tracker['name']}"
        if number := tracker["number"]:
            return host, IssuePage(tracker["name"], int(number), f"{page}/issues/{number}")
        return host, Repository(tracker["name"], page)
    raise EtlError(
        f"{without_credentials(url)} is not the URL of a GitHub repository, issue, gist or attachment. "
        "Download any other log first."
    )


def _parts(url: str) -> tuple[str, str, str]:
    """The scheme, the host's name and the path. All are empty if it is no URL."""
    try:
        parts = urlsplit(without_credentials(url))
    except ValueError:
        return "", "", ""
    return parts.scheme, parts.netloc.lower(), parts.path.rstrip("/")
