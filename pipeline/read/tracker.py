"""Recognises an export of GitHub issues by its content, and splits it into issues.

    [{"number": 12, "url": "https://github.com/OWNER/REPO/issues/12", "body": "..."}, ...]

That is how `gh` writes it. The REST API, GraphQL, a search and a webhook wrap their issues in other ways.
"""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import webencodings

from pipeline.read.content import Content, Location, Unreadable
from pipeline.read.issues import issue_of

NO_ISSUES = "an export with no issues"
_EMPTY = re.compile(r"\s*(?:\[\s*)+(?:\]\s*)+")
_FIELDS = "number,title,url,createdAt,body,comments,state,stateReason,closedAt,updatedAt,labels,milestone"
_ONLY_COMMENTS = "a list of comments without their issues; ingest the repository's URL, or an export of its issues"
# `[{"number"` may open an export, while `{"@level"` is Terraform's own JSON. A Markdown fence or a `//` comment may be
# above it: such a file is reported as a damaged export, rather than parsed as a log.
_OPENING = re.compile(r'(?:(?:```|//).*\n)?[\s\[]*\{\s*"[^@]')
_ISSUE_KEY = re.compile(r'"(?:body|url|html_url)"\s*:')
_ISSUE_URL = re.compile(r'"(?:html_)?url"\s*:\s*"[^"]*/(?:issues|pull)\\?/\d')
_COMMENT_URL = re.compile(r"#(?:issuecomment-|discussion_r)\d|/issues/comments/\d")
_SPACE = re.compile(r"\s*")
_PEEK_BYTES = 1 << 16
_WRAPPERS = ("issue", "items")  # A webhook's event, and a search's result.


def issues_in(content: Content, head: bytes) -> Iterator[Content | Unreadable] | None:
    """One content for each issue, body then comments; None if this is not an export."""
    opening, _ = webencodings.decode(head, "utf-8")
    if content.size == len(head) and _EMPTY.fullmatch(opening):
        return iter([Unreadable(content.location, NO_ISSUES)])
    if not _OPENING.match(opening):
        return None
    # Other JSON, such as a state file, may be huge. So it is ruled out by its start, where that is enough to tell.
    start = _read_text(content, _PEEK_BYTES)
    if not _ISSUE_KEY.search(start):
        return None
    with suppress(ValueError, RecursionError):
        if not any(map(_is_issue, _entries(next(_json_values(start))))):
            return None
    text = _read_text(content, content.size)
    try:
        entries = _entries(list(_json_values(text)))
    except (ValueError, RecursionError) as error:
        damaged = Unreadable(content.location, f"damaged issue export: {error}")
        return iter([damaged]) if _ISSUE_URL.search(text) else None
    if not any(map(_is_issue, entries)):
        return None
    if all(map(_is_comment, entries)):
        return iter([Unreadable(content.location, _ONLY_COMMENTS)])
    return (_issue_content(content.location.path, position, entry) for position, entry in enumerate(entries, 1))


def _read_text(content: Content, size: int) -> str:
    content.file.seek(0)
    return str(webencodings.decode(content.file.read(min(size, content.size)), "utf-8")[0])


def _json_values(text: str) -> Iterator[Any]:
    """A file may hold several, one after another, as `gh api --paginate` and `jq '.[]'` write them."""
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        value, position = decoder.raw_decode(text, space.end())
        yield value


def _entries(value: Any) -> list[Any]:
    """The objects that may be issues, taken out of whatever lists and wrappers they are in."""
    if isinstance(value, list):
        return [entry for page in value for entry in _entries(page)]
    if isinstance(value, dict) and isinstance(value.get("data"), dict) and (found := _in_graphql(value["data"])):
        return found
    wrapped = [value[key] for key in _WRAPPERS if isinstance(value, dict) and isinstance(value.get(key), dict | list)]
    return _entries(wrapped) if wrapped else [value]


def _in_graphql(value: Any, is_node: bool = False) -> list[Any]:
    """The issues in a GraphQL result, at whatever depth and under whatever alias its query put them."""
    if isinstance(value, list):
        return [entry for node in value for entry in _in_graphql(node, is_node)]
    if not isinstance(value, dict):
        return []
    if _is_issue(value) or (is_node and "body" in value):
        # With a `number` it passes `_is_issue` even if the query left out its URL. The user is then told what to add.
        return [{"number": None} | value]
    return [entry for key, inner in value.items() for entry in _in_graphql(inner, key in ("nodes", "node"))]


def _is_comment(entry: Any) -> bool:
    """A comment's URL is that of its issue plus a fragment, such as `#issuecomment-9`."""
    return isinstance(entry, dict) and bool(_COMMENT_URL.search(str(entry.get("html_url") or entry.get("url"))))


def _is_issue(entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    url = str(entry.get("html_url") or entry.get("url"))
    return bool(re.search(r"/(?:issues|issues/comments|pull)/\d", url)) or {"number", "body"} <= entry.keys()


def _issue_content(path: str, position: int, entry: Any) -> Content | Unreadable:
    number = entry.get("number") if isinstance(entry, dict) else None
    path = f"{path}#{number if isinstance(number, int) else position}"
    if _is_comment(entry):
        return Unreadable(Location(path), "a comment without its issue")
    try:
        issue, text = issue_of(entry)
    except KeyError as error:
        return Unreadable(Location(path), f"the issue has no field {error}; export with --json {_FIELDS}")
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        return Unreadable(Location(path), f"not an issue as GitHub writes it: {error}")
    revised_at = max((post.created_at for post in issue.posts if post.created_at), default=None)
    location = Location(path, issue.url, issue.facts.get("title"), issue.posts[0].created_at, revised_at)
    data = text.encode(errors="replace")
    return Content(location, io.BytesIO(data), len(data), issue=issue)
