"""The JSON that `gh issue list --json number,title,url,createdAt,body,comments` writes."""

import io
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import webencodings

from pipeline.read.content import Content, Location, Unreadable

_FIELDS = "assignees|author|body|closed|closedAt|comments|createdAt|id|labels|number|state|title|url"
_OPENING = re.compile(rf'\s*(\[\s*)?\{{\s*"(?:{_FIELDS})"\s*:')
_ISSUE_URL = re.compile(r'"url"\s*:\s*"[^"]*/(?:issues|pull)/\d')
# The parser takes this line as the start of another person's report.
_COMMENT = "\n\n--- comment ---\n\n"


def issues_in(content: Content, head: bytes) -> Iterator[Content | Unreadable] | None:
    """One content for each issue, body then comments; None if this is not an export."""
    if not _OPENING.match(webencodings.decode(head, "utf-8")[0]):
        return None
    content.file.seek(0)
    text, _ = webencodings.decode(content.file.read(content.size), "utf-8")
    if not _ISSUE_URL.search(text):
        return None
    try:
        export = json.loads(text)
    except json.JSONDecodeError as error:
        return iter([Unreadable(content.location, f"damaged issue export: {error}")])
    issues = export if isinstance(export, list) else [export]
    return (_issue(content.location.path, position, issue) for position, issue in enumerate(issues, 1))


def _issue(path: str, position: int, issue: Any) -> Content | Unreadable:
    try:
        posts = [issue, *(issue.get("comments") or [])]
        dates = [_utc(post["createdAt"]) for post in posts if post.get("createdAt")]
        data = _COMMENT.join(post["body"] or "" for post in posts).encode(errors="replace")
        location = Location(
            f"{path}#{issue.get('number', position)}",
            url=_text(issue["url"]),
            title=_text(issue.get("title")),
            reported_at=dates[0] if issue.get("createdAt") else None,
            revised_at=max(dates, default=None),
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        advice = "export with --json number,title,url,createdAt,body,comments"
        return Unreadable(Location(f"{path}#{position}"), f"not an issue as gh writes it ({error!r}); {advice}")
    return Content(location, io.BytesIO(data), len(data))


def _text(value: str | None) -> str | None:
    """JSON can hold half of a surrogate pair, and Parquet cannot."""
    return value and value.encode(errors="replace").decode()


def _utc(stamp: str) -> datetime:
    return datetime.fromisoformat(stamp).astimezone(UTC).replace(tzinfo=None)
