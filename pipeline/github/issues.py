"""Lists a repository's issues, each with all its comments, in few requests.

Asking for each issue's comments would take a request per issue. But the API also has one list of all comments of a
repository, 100 to a page. So that list and the list of issues are read side by side, both in the order of their last
change. A new comment counts as a change of its issue. So once the comments have been read up to the time at which an
issue last changed, that issue is complete, and a later ingest can go on from that time.

Each issue says how many comments it has. If some are missing, as when they are older than the last ingest, they are
requested for that issue. Where this would take more requests than the whole list, the list is read from its start.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, timedelta
from typing import NamedTuple

from pipeline.github.client import Client, FetchError, HostError
from pipeline.read.issues import JsonObject
from pipeline.read.verdicts import may_be_verdict

_POST_FIELDS = ("html_url", "body", "created_at", "updated_at", "author_association")
_ISSUE_FIELDS = (
    *_POST_FIELDS,
    "number",
    "title",
    "state",
    "state_reason",
    "closed_at",
    "labels",
    "milestone",
    "closed_by",
)
_ISSUES_PER_COMMENT_PAGE = 25  # At about four comments an issue.
_FEW_REQUESTS = 10
_SECOND = timedelta(seconds=1)


class IssueBatch(NamedTuple):
    numbers: list[int]  # Of all the issues that it covers. One that is in neither list below was deleted.
    issues: list[JsonObject]  # As an export has them.
    failures: list[tuple[int, str]]  # The issues that could not be read, each with the cause.
    read_until: datetime | None = None  # Every issue that last changed before this has now been given.
    listed: int = 0  # How many items the API listed, pull requests included. For the progress bar.


def one_issue(client: Client, repository: str, number: int) -> JsonObject:
    issue = client.get_object(f"/repos/{repository}/issues/{number}", "html_url", "comments")
    return _as_exported(issue, _comments_of(client, repository, issue))


def issues_by_number(client: Client, repository: str, numbers: Iterable[int]) -> Iterator[IssueBatch]:
    """One batch for each issue. That of a deleted one has neither the issue nor a failure."""
    for number in numbers:
        try:
            yield IssueBatch([number], [one_issue(client, repository, number)], [])
        except HostError:
            raise
        except FetchError as error:
            yield IssueBatch([number], [], [] if error.is_gone else [(number, str(error))])


def changed_issues(client: Client, repository: str, since: datetime | None, stored: int) -> Iterator[IssueBatch]:
    """The issues that changed after `since`, the oldest change first. `stored` is how many the store has already."""
    requests_by_issue, done = 0, set[int]()
    with closing(_CommentList(client, repository)) as comments:
        comments.start(since)
        for listed in _in_order_of_change(client, f"/repos/{repository}/issues", since, state="all"):
            until, issues = _updated_at(listed[-1]), [issue for issue in listed if not issue.get("pull_request")]
            comments.read_past(until)
            requests_by_issue += sum(comments.count(issue["number"]) != issue["comments"] for issue in issues)
            if comments.since and requests_by_issue > max(stored // _ISSUES_PER_COMMENT_PAGE, _FEW_REQUESTS):
                comments.start(None)
                comments.read_past(until)
            page = IssueBatch([issue["number"] for issue in issues], [], [], until, len(listed))
            for issue in issues:
                try:
                    page.issues.append(_completed(client, repository, issue, comments.of(issue["number"])))
                except HostError:
                    raise
                except FetchError as error:
                    page.failures.extend([] if error.is_gone else [(issue["number"], str(error))])
            done.update(page.numbers)
            yield page
        # Editing a comment need not count as a change of its issue.
        comments.read_past(datetime.max)
        yield from issues_by_number(client, repository, sorted(comments.issues_changed_after(since) - done))


def _completed(client: Client, repository: str, issue: JsonObject, comments: list[JsonObject]) -> JsonObject:
    if len(comments) != issue["comments"]:
        comments = _comments_of(client, repository, issue)
    # Older hosts leave `closed_by` out of the list. It is worth a request only if it could make a comment a verdict.
    if issue.get("state") == "closed" and "closed_by" not in issue:
        unknown = (one["body"] for one in comments if one.get("author_association") == "CONTRIBUTOR")
        if any(isinstance(body, str) and may_be_verdict(body) for body in unknown):
            alone = client.get_object(f"/repos/{repository}/issues/{issue['number']}")
            issue = issue | {"closed_by": alone.get("closed_by")}
    return _as_exported(issue, comments)


def _comments_of(client: Client, repository: str, issue: JsonObject) -> list[JsonObject]:
    if not issue["comments"]:
        return []
    # An issue that was moved has another repository and number than it was asked for by.
    url = issue.get("comments_url") or f"/repos/{repository}/issues/{issue['number']}/comments"
    return [_with_fields(comment, _POST_FIELDS) for comment in client.get_all_pages(url)]


def _as_exported(issue: JsonObject, comments: list[JsonObject]) -> JsonObject:
    return _with_fields(issue, _ISSUE_FIELDS) | {"comments": comments}


def _with_fields(post: JsonObject, names: Iterable[str]) -> JsonObject:
    author = {"login": post["user"].get("login")} if isinstance(post.get("user"), dict) else None
    return {"html_url": None, "body": None} | {name: post[name] for name in names if name in post} | {"user": author}


def _updated_at(item: JsonObject) -> datetime:
    return datetime.fromisoformat(item["updated_at"]).replace(tzinfo=None)  # GitHub's times are UTC.


def _in_order_of_change(client: Client, path: str, since: datetime | None, **query: str) -> Iterator[list[JsonObject]]:
    """The pages of a list, sorted by last change. None is empty.

    Page numbers will not do: GitHub refuses high ones, and an item that changes meanwhile moves to the end and shifts
    the others, so that one would be skipped. So each page is requested by `since`, the time at which the last one
    ended.
    The `Link` header is followed only if a whole page changed within one second, as `since` then cannot advance.
    """
    following, seen = None, set[tuple[int, datetime]]()
    while True:
        # The documentation says that `since` means after, so this starts a second early.
        start = {"since": f"{since - _SECOND:%Y-%m-%dT%H:%M:%SZ}"} if since else {}
        asked = query | start | {"sort": "updated", "direction": "asc", "per_page": "100"}
        listed, following = client.get_page(following) if following else client.get_page(path, asked)
        if fresh := [item for item in listed if (item["id"], _updated_at(item)) not in seen]:
            yield fresh
        if not (listed and following):
            return
        seen |= {(item["id"], _updated_at(item)) for item in listed}
        if since is None or _updated_at(listed[-1]) > since:
            since, following = _updated_at(listed[-1]), None
            seen = {(item_id, time) for item_id, time in seen if time >= since - _SECOND}


class _CommentList:
    """The repository's comments, as far as they have been read. They may not fit in memory, so SQLite holds them."""

    def __init__(self, client: Client, repository: str) -> None:
        self._client, self._path = client, f"/repos/{repository}/issues/comments"
        self._db = sqlite3.connect("")
        self._db.execute("create table comments (issue int, id int, changed text, json text, primary key (issue, id))")

    def close(self) -> None:
        self._db.close()

    def start(self, since: datetime | None) -> None:
        self.since = since
        self._pages, self._until = _in_order_of_change(self._client, self._path, since), datetime.min

    def read_past(self, time: datetime) -> None:
        while self._until <= time and (page := self._next_page()):
            rows = (
                (
                    one["issue_url"].rpartition("/")[2],
                    one["id"],
                    str(_updated_at(one)),
                    json.dumps(_with_fields(one, _POST_FIELDS)),
                )
                for one in page
                if one["html_url"].split("/")[-2] != "pull"
            )
            self._db.executemany("insert or replace into comments values (?, ?, ?, ?)", rows)
            self._until = _updated_at(page[-1])

    def _next_page(self) -> list[JsonObject] | None:
        try:
            return next(self._pages, None)
        except FetchError as error:
            if error.status != 422 or self._until == datetime.min:
                raise
        # The 422 means that more comments changed in one second than GitHub will page through, as after an import.
        # Skip that second. Issues that then lack comments request them by themselves.
        self._pages = _in_order_of_change(self._client, self._path, self._until + 2 * _SECOND)
        return next(self._pages, None)

    def count(self, number: int) -> int:
        return int(self._db.execute("select count(*) from comments where issue = ?", [number]).fetchone()[0])

    def of(self, number: int) -> list[JsonObject]:
        rows = self._db.execute("select json from comments where issue = ? order by id", [number])
        return [json.loads(text) for (text,) in rows]

    def issues_changed_after(self, since: datetime | None) -> set[int]:
        rows = self._db.execute("select issue from comments where changed > ?", [str(since or "")])
        return {number for (number,) in rows}
