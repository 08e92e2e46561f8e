"""Reads one issue from GitHub's JSON: its text as one source, which post each line is of, and its row of `issues`.

    {"url": ".../issues/12", "body": "panic: ...", "state": "CLOSED", "comments": [{"body": "Fixed in v1.2.3"}]}

`gh`, the REST API and GraphQL spell the fields differently, and an export may leave any out but the URL and the body.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pipeline.read.links import Link, links_in
from pipeline.read.verdicts import Comment, duplicate_of, fix_of

JsonObject = dict[str, Any]

# Put above each comment. The parser starts a new run at this line, since it may be another person's report.
_DIVIDER = "--- comment ---\n\n"
# Our triage bot's replies start so. They are left out, or the errors and fixes that they quote would count again.
_BOT_REPLY = "<!-- etl triage -->"
_LINE_END = re.compile(r"\r+\n?|\n")
_ISSUE_URL = re.compile(r"https?://[^/]+/([^/]+/[^/]+)/(?:issues|pull)/(\d+)")
_GO_ZERO_TIME = "0001-01-01T00:00:00Z"  # What `gh search issues` gives as an open issue's time of closing.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Post(NamedTuple):
    """An issue's body or one of its comments, and which lines of the issue's text it is."""

    first_line: int
    last_line: int
    url: str
    created_at: datetime | None


@dataclass(frozen=True)
class Issue:
    url: str
    facts: JsonObject  # Columns of the table `issues`. One that this export says nothing about is absent, not null.
    posts: list[Post]  # The body, then each comment.
    has_comments: bool  # Whether the export has them all. The REST API gives only their number.
    has_update_time: bool  # Else `updated_at` is only the latest of its other times.
    authors: list[str | None]  # Of each post.
    links: list[Link]


def issue_of(entry: JsonObject) -> tuple[Issue, str]:
    """The issue, and its text."""
    fields = _in_rest_spelling(entry)
    url = _valid_unicode(fields.get("html_url") or fields["url"])
    listed = fields.get("comments")
    has_comments = (isinstance(listed, list) or listed == 0) and not _has_more_pages(entry.get("comments"))
    comments = [_in_rest_spelling(comment) for comment in listed] if isinstance(listed, list) else []
    comments = [comment for comment in comments if not (comment["body"] or "").startswith(_BOT_REPLY)]
    bodies = [_valid_unicode(post["body"] or "") for post in (fields, *comments)]
    texts = [_DIVIDER * (n > 0) + body + "\n\n" * (n < len(comments)) for n, body in enumerate(bodies)]
    posts = list(_posts(url, [fields, *comments], texts))
    facts = _stated_facts(url, fields)
    times = [_utc(fields.get("updated_at")), facts.get("closed_at"), *(post.created_at for post in posts)]
    facts["updated_at"] = max(filter(None, times), default=None)

    parsed_comments = [_comment(comment, _closer(fields)) for comment in comments]
    version, fixed_in_from = fix_of(facts, (fields.get("milestone") or {}).get("title"), parsed_comments)
    links = links_in(bodies)
    original = (fields.get("duplicate_of") or {}).get("url")  # Only GraphQL names it.
    inferred = {
        "duplicate_of": _valid_unicode(original) if original else duplicate_of(url, facts, parsed_comments),
        "fixed_in": version,
        "fixed_in_from": fixed_in_from,
        "log_links": [link.url for link in links],
    }
    # An export that lacks comments, state or milestone must not erase a verdict that a fuller one gave.
    is_full = has_comments and {"state", "milestone"} <= fields.keys()
    facts |= {name: value for name, value in inferred.items() if value or is_full}
    authors = [_login(post) for post in (fields, *comments)]
    return Issue(url, facts, posts, has_comments, bool(fields.get("updated_at")), authors, links), "".join(texts)


def bodies_of(issue: Issue, text: str) -> list[str]:
    """The text of each post."""
    lines = _LINE_END.split(text)
    return ["\n".join(lines[post.first_line - 1 : post.last_line]) for post in issue.posts]


def _in_rest_spelling(fields: JsonObject) -> JsonObject:
    """`createdAt` becomes `created_at`, and GraphQL's wrapped lists become plain ones."""
    named = {re.sub("[A-Z]", r"_\g<0>", name).lower(): _unwrapped(value) for name, value in fields.items()}
    return {name: value for name, value in named.items() if not (name == "labels" and isinstance(value, int))}


def _unwrapped(value: Any) -> Any:
    """GraphQL writes a list as `{"nodes": [...]}` or `{"edges": [{"node": ...}]}`, or only as `{"totalCount": 3}`."""
    match value:
        case {"nodes": list(nodes)}:
            return [node for node in nodes if node]
        case {"edges": list(edges)}:
            return [edge["node"] for edge in edges if edge]
        case {"totalCount": count}:
            return count
    return value


def _has_more_pages(value: Any) -> bool:
    match value:
        case {"pageInfo": {"hasNextPage": True} | {"hasPreviousPage": True}}:
            return True
        case {"totalCount": int(count), "nodes": list(listed)} | {"totalCount": int(count), "edges": list(listed)}:
            return count > len(listed)
    return False


def _login(fields: JsonObject) -> str | None:
    return (fields.get("author") or fields.get("user") or {}).get("login")


def _comment(fields: JsonObject, closer: str | None) -> Comment:
    login = _login(fields)
    return Comment(
        _valid_unicode(fields["body"] or ""), fields.get("author_association"), login, bool(login) and login == closer
    )


def _closer(fields: JsonObject) -> str | None:
    """Who closed the issue, if that shows them to be a maintainer. Anyone may close their own, and a bot is none."""
    closer, author = (fields.get("closed_by") or {}).get("login"), _login(fields)
    is_closed = str(fields.get("state")).lower() == "closed"
    return closer if is_closed and closer and author not in (None, closer) and not closer.endswith("[bot]") else None


def _stated_facts(url: str, fields: JsonObject) -> JsonObject:
    readers = {
        "title": _valid_unicode,
        "state": lambda state: "open" if state.lower() == "open" else "closed",  # A pull request may be `MERGED`.
        "state_reason": lambda reason: _valid_unicode(reason).lower(),
        "created_at": _utc,
        "closed_at": _utc,
    }
    facts: JsonObject = {
        name: read(fields[name]) if fields[name] else None for name, read in readers.items() if name in fields
    }
    if "labels" in fields:
        facts["labels"] = [
            _valid_unicode(label if isinstance(label, str) else label["name"]) for label in fields["labels"] or []
        ]
    page = _ISSUE_URL.match(url)
    number = int(fields.get("number") or (page[2] if page else 0))
    if not 0 <= number < 2**63:
        raise ValueError(f"{number} is no issue's number")
    return facts | {"number": number or None, "repository": page and page[1].lower()}


def _posts(url: str, posts: Sequence[JsonObject], texts: Sequence[str]) -> Iterator[Post]:
    first_line = 1
    for index, (post, text) in enumerate(zip(posts, texts, strict=True)):
        count = len(_LINE_END.findall(text)) + (not text.endswith(("\r", "\n")))
        own_url = index and (post.get("html_url") or post.get("url"))
        yield Post(first_line, first_line + count - 1, _valid_unicode(own_url or url), _utc(post.get("created_at")))
        first_line += count


def _valid_unicode(value: str) -> str:
    """JSON can hold half of a surrogate pair, and Parquet cannot."""
    return value.encode(errors="replace").decode()


def _utc(stamp: str | None) -> datetime | None:
    if not stamp or stamp == _GO_ZERO_TIME:
        return None
    time = datetime.fromisoformat(stamp)
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    if time < _EPOCH or time.year == datetime.max.year:
        raise ValueError(f"{stamp} cannot be its date")
    return time.astimezone(UTC).replace(tzinfo=None)
