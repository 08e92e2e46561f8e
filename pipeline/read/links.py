"""Finds the links in an issue's text that may lead to a log: those to a gist or an attachment, on any host."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_LINK = re.compile(r"""https?://[^\s<>()\[\]"'`|]+""")
_LOG_LINK = re.compile(r"https?://(?:gist\.[^/]+/.|[^/]+/(?:gist/.|(?:user-attachments|[^/]+/[^/]+)/files/\d+/.))")
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@|\?[^#]*")


class Link(NamedTuple):
    url: str
    post: int  # The first that has it: 0 for the body, 1 for the first comment.
    versions: tuple[tuple[str, str], ...] = ()  # Each program, with the version that the report states.


def is_url(name: str) -> bool:
    return name.startswith(("https://", "http://"))


def without_credentials(url: str) -> str:
    """Less its user and its query, where a password, a token or a signature would be."""
    return _CREDENTIALS.sub("", url)


def links_in(posts: Sequence[str]) -> list[Link]:
    found: dict[str, Link] = {}
    for index, text in enumerate(posts):
        for written in _LINK.findall(text):
            url = without_credentials(written).rstrip(".,;:!*_")
            if _LOG_LINK.match(url):
                found.setdefault(url, Link(url, index))
    return list(found.values())
