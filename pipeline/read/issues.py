"""One issue of an export: its text, who wrote which lines, and what the tracker says of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from pipeline.read.links import Link, links_in
from pipeline.read.verdicts import Comment, duplicate_of, fix_of

Fields = dict[str, Any]

# The parser takes this line as the start of another person's report.
_DIVIDER = "--- comment ---\n\n"
# Starts a reply of the triage bot, which quotes errors and names fixes, and is neither a report nor a verdict.
_OWN_REPLY = "<!-- etl triage -->"
_LINE_END = re.compile(r"\r+\n?|\n")
_PAGE = re.compile(r"https?://[^/]+/([^/]+/[^/]+)/(?:issues|pull)/(\d+)")
_GO_ZERO_TIME = "0001-01-01T00:00:00Z"  # What `gh search issues` gives as an open issue's time of closing.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Post(NamedTuple):
    first_line: int
    last_line: int
    url: str
    created_at: datetime | None


@dataclass(frozen=True)
class Issue:
    url: str
    facts: Fields  # Those columns of the table `issues` that this export can speak for.
    posts: list[Post]  # The body, then each comment.
    has_comments: bool  # The REST API gives only their number.
    has_update_time: bool  # Else `updated_at` is only the latest of its other times.
    authors: list[str | None]  # Of each post.
    links: list[Link]


def issue_of(entry: Fields) -> tuple[Issue, str]:
    """The issue, and its text."""
    fields = _in_rest_spelling(entry)
    url = _text(fields.get("html_url") or fields["url"])
    listed = fields.get("comments")
    has_comments = (isinstance(listed, list) or listed == 0) and not _has_more_pages(entry.get("comments"))
    comments = [_in_rest_spelling(comment) for comment in listed] if isinstance(listed, list) else []
    comments = [comment for comment in comments if not (comment["body"] or "").startswith(_OWN_REPLY)]
    bodies = [_text(post["body"] or "") for post in (fields, *comments)]
    texts = [_DIVIDER * (n > 0) + body + "\n\n" * (n < len(comments)) for n, body in enumerate(bodies)]
    posts = list(_posts(url, [fields, *comments], texts))
    facts = _stated(url, fields)
    times = [_utc(fields.get("updated_at")), facts.get("closed_at"), *(post.created_at for post in posts)]
    facts["updated_at"] = max(filter(None, times), default=None)

    said = [_comment(comment, _closer(fields)) for comment in comments]
    version, fixed_in_from = fix_of(facts, (fields.get("milestone") or {}).get("title"), said)
    links = links_in(bodies)
    original = (fields.get("duplicate_of") or {}).get("url")  # Only GraphQL names it.
    inferred = {
        "duplicate_of": _text(original) if original else duplicate_of(url, facts, said),
        "fixed_in": version,
        "fixed_in_from": fixed_in_from,
        "log_links": [link.url for link in links],
    }
    # Only a full export shows that there is none.
    is_full = has_comments and {"state", "milestone"} <= fields.keys()
    facts |= {name: value for name, value in inferred.items() if value or is_full}
    authors = [_login(post) for post in (fields, *comments)]
    return Issue(url, facts, posts, has_comments, bool(fields.get("updated_at")), authors, links), "".join(texts)


def bodies_of(issue: Issue, text: str) -> list[str]:
    """The text of each post."""
    lines = _LINE_END.split(text)
    return ["\n".join(lines[post.first_line - 1 : post.last_line]) for post in issue.posts]


def _in_rest_spelling(fields: Fields) -> Fields:
    named = {re.sub("[A-Z]", r"_\g<0>", name).lower(): _listed(value) for name, value in fields.items()}
    return {name: value for name, value in named.items() if not (name == "labels" and isinstance(value, int))}


def _listed(value: Any) -> Any:
    """GraphQL wraps a list in `nodes` or `edges`, or gives only its length."""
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


def _login(fields: Fields) -> str | None:
    return (fields.get("author") or fields.get("user") or {}).get("login")


def _comment(fields: Fields, closer: str | None) -> Comment:
    login = _login(fields)
    return Comment(
        _text(fields["body"] or ""), fields.get("author_association"), login, bool(login) and login == closer
    )


def _closer(fields: Fields) -> str | None:
    """Who closed the issue, if that took rights in the repository: anyone may close their own."""
    closer, author = (fields.get("closed_by") or {}).get("login"), _login(fields)
    is_closed = str(fields.get("state")).lower() == "closed"
    return closer if is_closed and closer and author not in (None, closer) and not closer.endswith("[bot]") else None


def _stated(url: str, fields: Fields) -> Fields:
    readers = {
        "title": _text,
        "state": lambda state: "open" if state.lower() == "open" else "closed",  # A pull request may be `MERGED`.
        "state_reason": lambda reason: _text(reason).lower(),
        "created_at": _utc,
        "closed_at": _utc,
    }
    facts: Fields = {
        name: read(fields[name]) if fields[name] else None for name, read in readers.items() if name in fields
    }
    if "labels" in fields:
        facts["labels"] = [
            _text(label if isinstance(label, str) else label["name"]) for label in fields["labels"] or []
        ]
    page = _PAGE.match(url)
    number = int(fields.get("number") or (page[2] if page else 0))
    if not 0 <= number < 2**63:
        raise ValueError(f"{number} is no issue's number")
    return facts | {"number": number or None, "repository": page and page[1].lower()}


def _posts(url: str, posts: Sequence[Fields], texts: Sequence[str]) -> Iterator[Post]:
    first_line = 1
    for index, (post, text) in enumerate(zip(posts, texts, strict=True)):
        count = len(_LINE_END.findall(text)) + (not text.endswith(("\r", "\n")))
        own_url = index and (post.get("html_url") or post.get("url"))
        yield Post(first_line, first_line + count - 1, _text(own_url or url), _utc(post.get("created_at")))
        first_line += count


def _text(value: str) -> str:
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
