"""Lists a repository's issues, each with all its comments, in requests by the page.

The API has one list of a repository's issues and another of its comments. Both are read in the order of their last
change, side by side. A comment changes its issue, so when the comments have been read up to an issue's time, all of its
own are in. Every issue up to that time is then whole, and a later ingest can go on from there.

An issue says how many comments it has. If some are missing, as when they are older than the last ingest, they are
asked for by issue. Where that would take more requests than the whole list, the list is read from its start.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pipeline.github.client import Client, FetchError, HostError
from pipeline.read.verdicts import may_be_verdict

Json = dict[str, Any]

_OF_POSTS = ("html_url", "body", "created_at", "updated_at", "author_association")
_OF_ISSUES = (*_OF_POSTS, "number", "title", "state", "state_reason", "closed_at", "labels", "milestone", "closed_by")
_ISSUES_A_COMMENT_PAGE = 25  # At about four comments an issue.
_FEW_REQUESTS = 10
_SECOND = timedelta(seconds=1)


class Page(NamedTuple):
    numbers: list[int]  # Of the issues that it speaks for. One that is in neither list below was deleted.
    issues: list[Json]  # As an export has them.
    failures: list[tuple[int, str]]  # The issues that could not be read, each with the cause.
    read_until: datetime | None = None  # Every issue that last changed before this has now been given.
    listed: int = 0  # With pull requests.


def one_issue(client: Client, repository: str, number: int) -> Json:
    issue = client.thing(f"/repos/{repository}/issues/{number}", "html_url", "comments")
    return _exported(issue, _comments_of(client, repository, issue))


def issues_by_number(client: Client, repository: str, numbers: Iterable[int]) -> Iterator[Page]:
    """One that was deleted is passed over."""
    for number in numbers:
        try:
            yield Page([number], [one_issue(client, repository, number)], [])
        except HostError:
            raise
        except FetchError as error:
            yield Page([number], [], [] if error.is_gone else [(number, str(error))])


def changed_issues(client: Client, repository: str, since: datetime | None, stored: int) -> Iterator[Page]:
    """`stored` is how many of its issues earlier ingests read."""
    requests_by_issue, done = 0, set[int]()
    with closing(_Comments(client, repository)) as comments:
        comments.start(since)
        for listed in _in_order_of_change(client, f"/repos/{repository}/issues", since, state="all"):
            until, issues = _time(listed[-1]), [issue for issue in listed if not issue.get("pull_request")]
            comments.read_past(until)
            requests_by_issue += sum(comments.count(issue["number"]) != issue["comments"] for issue in issues)
            if comments.since and requests_by_issue > max(stored // _ISSUES_A_COMMENT_PAGE, _FEW_REQUESTS):
                comments.start(None)
                comments.read_past(until)
            page = Page([issue["number"] for issue in issues], [], [], until, len(listed))
            for issue in issues:
                try:
                    page.issues.append(_whole(client, repository, issue, comments.of(issue["number"])))
                except HostError:
                    raise
                except FetchError as error:
                    page.failures.extend([] if error.is_gone else [(issue["number"], str(error))])
            done.update(page.numbers)
            yield page
        # Editing a comment need not count as a change of its issue.
        comments.read_past(datetime.max)
        yield from issues_by_number(client, repository, sorted(comments.issues_changed_after(since) - done))


def _whole(client: Client, repository: str, issue: Json, comments: list[Json]) -> Json:
    if len(comments) != issue["comments"]:
        comments = _comments_of(client, repository, issue)
    # Older hosts say who closed an issue only when asked for that one.
    if issue.get("state") == "closed" and "closed_by" not in issue:
        unknown = (one["body"] for one in comments if one.get("author_association") == "CONTRIBUTOR")
        if any(isinstance(body, str) and may_be_verdict(body) for body in unknown):
            alone = client.thing(f"/repos/{repository}/issues/{issue['number']}")
            issue = issue | {"closed_by": alone.get("closed_by")}
    return _exported(issue, comments)


def _comments_of(client: Client, repository: str, issue: Json) -> list[Json]:
    if not issue["comments"]:
        return []
    # An issue that was moved has another repository and number than it was asked for by.
    url = issue.get("comments_url") or f"/repos/{repository}/issues/{issue['number']}/comments"
    return [_only(comment, _OF_POSTS) for comment in client.items(url)]


def _exported(issue: Json, comments: list[Json]) -> Json:
    return _only(issue, _OF_ISSUES) | {"comments": comments}


def _only(post: Json, names: Iterable[str]) -> Json:
    author = {"login": post["user"].get("login")} if isinstance(post.get("user"), dict) else None
    return {"html_url": None, "body": None} | {name: post[name] for name in names if name in post} | {"user": author}


def _time(item: Json) -> datetime:
    return datetime.fromisoformat(item["updated_at"]).replace(tzinfo=None)  # GitHub's times are UTC.


def _in_order_of_change(client: Client, path: str, since: datetime | None, **query: str) -> Iterator[list[Json]]:
    """The pages of a list, none of them empty.

    Each is asked for by the time at which the last one ended. GitHub refuses a deep page number, and an item that
    changes meanwhile moves to the end and shifts the others, so that a numbered page would skip one. Only through a
    page that all changed in the same second does this follow the link to the next.
    """
    following, seen = None, set[tuple[int, datetime]]()
    while True:
        # The documentation says that `since` means after, so this starts a second early.
        start = {"since": f"{since - _SECOND:%Y-%m-%dT%H:%M:%SZ}"} if since else {}
        asked = query | start | {"sort": "updated", "direction": "asc", "per_page": "100"}
        listed, following = client.page(following) if following else client.page(path, asked)
        if fresh := [item for item in listed if (item["id"], _time(item)) not in seen]:
            yield fresh
        if not (listed and following):
            return
        seen |= {(item["id"], _time(item)) for item in listed}
        if since is None or _time(listed[-1]) > since:
            since, following = _time(listed[-1]), None
            seen = {(item_id, time) for item_id, time in seen if time >= since - _SECOND}


class _Comments:
    """The repository's comments as far as they were read, in a nameless temporary file: they may not fit in memory."""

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
                (one["issue_url"].rpartition("/")[2], one["id"], str(_time(one)), json.dumps(_only(one, _OF_POSTS)))
                for one in page
                if one["html_url"].split("/")[-2] != "pull"
            )
            self._db.executemany("insert or replace into comments values (?, ?, ?, ?)", rows)
            self._until = _time(page[-1])

    def _next_page(self) -> list[Json] | None:
        try:
            return next(self._pages, None)
        except FetchError as error:
            if error.status != 422 or self._until == datetime.min:
                raise
        # More changed in one second than can be paged through, as in an import. Their issues will ask for the rest.
        self._pages = _in_order_of_change(self._client, self._path, self._until + 2 * _SECOND)
        return next(self._pages, None)

    def count(self, number: int) -> int:
        return int(self._db.execute("select count(*) from comments where issue = ?", [number]).fetchone()[0])

    def of(self, number: int) -> list[Json]:
        rows = self._db.execute("select json from comments where issue = ? order by id", [number])
        return [json.loads(text) for (text,) in rows]

    def issues_changed_after(self, since: datetime | None) -> set[int]:
        rows = self._db.execute("select issue from comments where changed > ?", [str(since or "")])
        return {number for (number,) in rows}
