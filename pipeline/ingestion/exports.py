"""Makes an issue's rows from an export, so that the latest state wins in whatever order exports are ingested."""

from datetime import datetime

from pipeline.read.content import Location
from pipeline.read.issues import Issue
from pipeline.store.ledger import Ledger
from pipeline.store.links import with_files
from pipeline.store.querying import Record
from pipeline.tables.sources import ISSUES


def is_superseded(ledger: Ledger, issue: Issue, location: Location) -> bool:
    """Whether the store has a later state of the issue's text."""
    if issue.has_update_time and _has_later_facts(ledger, issue):
        return True
    if issue.has_update_time and issue.has_comments:
        return False  # Even with fewer comments: one was deleted.
    revised_at = location.revised_at or datetime.max
    return any((row["revised_at"] or datetime.min) > revised_at for row in ledger.locations_of_issue(issue.url))


def record_facts(ledger: Ledger, issue: Issue, path: str) -> None:
    if not _has_later_facts(ledger, issue):
        ledger.put_issue(issue_row(issue, path, ledger.issues.get(issue.url)))
        ledger.put_links(issue.url, link_rows(issue, ledger.links[issue.url]))


def issue_row(issue: Issue, path: str, stored: Record | None = None) -> Record:
    """A column that this export says nothing about keeps its stored value."""
    blank: Record = dict.fromkeys(ISSUES.schema) | {"log_links": []}
    return (stored or blank) | issue.facts | {"url": issue.url, "path": path}


def post_rows(issue: Issue, source_id: str) -> list[Record]:
    return [{"source_id": source_id, "issue_url": issue.url, **post._asdict()} for post in issue.posts]


def link_rows(issue: Issue, stored: list[Record]) -> list[Record]:
    """The issue's rows of `linked_logs`, with what has been fetched for them before.

    If the export lacks the comments, the stored links of comments stay, as it cannot show that they were removed.
    """
    links = [] if issue.has_comments else [row for row in stored if row["is_in_comment"]]
    links += [
        {
            "issue": issue.url,
            "url": link.url,
            "post_url": issue.posts[link.post].url,
            "posted_at": issue.posts[link.post].created_at,
            "is_in_comment": link.post > 0,
            "stated_programs": [program for program, _ in link.versions],
            "stated_versions": [version for _, version in link.versions],
        }
        for link in issue.links
    ]
    return with_files(links, stored)


def _has_later_facts(ledger: Ledger, issue: Issue) -> bool:
    stored = ledger.issues.get(issue.url)
    if not (stored and stored["updated_at"] and issue.facts["updated_at"]):
        return False
    # Without `updatedAt`, an issue is dated by its comments and its closing. Reopening clears the time of closing, so a
    # reopened issue may be the later state though it looks older.
    may_be_later = issue.facts.get("state_reason") == "reopened" and not issue.has_update_time
    return bool(stored["updated_at"] > issue.facts["updated_at"]) and not may_be_later
