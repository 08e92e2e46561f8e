"""Finds the links in an issue's text that may lead to a log: those to a gist or an attachment, on any host."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_LINK = re.compile(r"""https?://[^\s<>()\[\]"'`|]+""")
# https://gist.github.com/ada/5f3a, https://HOST/gist/ada/5f3a,
# https://HOST/user-attachments/files/123/crash.log, https://HOST/OWNER/REPO/files/123/crash.log
_LOG_LINK = re.compile(r"https?://(?:gist\.[^/]+/.|[^/]+/(?:gist/.|(?:user-attachments|[^/]+/[^/]+)/files/\d+/.))")
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|\?[^#]*")


class Link(NamedTuple):
    url: str
    post: int  # The first post that has the link: 0 is the body, and 1 its first comment.
    versions: tuple[tuple[str, str], ...] = ()  # Pairs of a program and the version that the issue states for it.


def is_url(name: str) -> bool:
    return name.startswith(("https://", "http://"))


def without_credentials(url: str) -> str:
    """`https://host/a` for `https://ada:pw@host/a?token=x`: both of the dropped parts may hold a secret."""
    return _CREDENTIALS.sub("", url)


def links_in(posts: Sequence[str]) -> list[Link]:
    found: dict[str, Link] = {}
    for index, text in enumerate(posts):
        for written in _LINK.findall(text):
            url = without_credentials(written).rstrip(".,;:!*_")
            if _LOG_LINK.match(url):
                found.setdefault(url, Link(url, index))
    return list(found.values())
