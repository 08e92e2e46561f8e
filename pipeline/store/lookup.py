"""Finds the run, panic, error or source that a user means by the start of an id, or by a URL."""

from collections.abc import Sequence
from typing import TypedDict, TypeVar

from duckdb import DuckDBPyConnection

from pipeline.errors import EtlError
from pipeline.read.links import is_url
from pipeline.store.sql_files import ask, ask_values

_LISTED = 6


class IdMatch(TypedDict):
    id: str
    note: str | None  # Helps the user to choose, if several ids match.


class PanicOrError(IdMatch):
    error_id: str | None  # None for a panic.
    run_id: str
    signature: str
    program: str | None
    line: int


class UnreadLink(TypedDict):
    linked_file: str
    reason: str | None


AnyMatch = TypeVar("AnyMatch", bound=IdMatch)


def find_run(db: DuckDBPyConnection, prefix: str) -> str:
    """The run whose id starts with `prefix` or, for `latest`, the one that started last.

    If `etl record` captured a script that ran `apply` and then `output`, `latest` is the apply.
    """
    if prefix != "latest":
        return _find_by_prefix(db, "lookup/runs_by_prefix", "run", prefix, "etl sql run_overview")
    if not (latest := ask_values(db, "lookup/latest_run", str)):
        raise EtlError("No stored run has a date, so none is the latest. `etl sql run_overview` lists them.")
    return latest[0]


def find_panic(db: DuckDBPyConnection, prefix: str) -> str:
    return _find_by_prefix(db, "lookup/panics_by_prefix", "panic", prefix, "etl sql crash_signatures")


def find_source(db: DuckDBPyConnection, prefix: str) -> str:
    return _find_by_prefix(db, "lookup/sources_by_prefix", "source", prefix, "etl sql sources")


def find_panic_or_error(db: DuckDBPyConnection, name: str) -> PanicOrError:
    """The panic, or else the error, that `name` stands for: the start of an id, or the URL of an issue or comment."""
    if is_url(name):
        matches = ask(db, "lookup/findings_of_runs", PanicOrError, runs=runs_at(db, name))
        if not matches:
            raise EtlError(f"{name} holds a log, but no panic or error.")
        return _only_match(matches, f"{name} holds {len(matches):,} signatures. Name one by its id.")
    matches = ask(db, "lookup/findings_by_prefix", PanicOrError, prefix=name)
    if not matches:
        listings = "`etl sql crash_signatures` and `etl sql error_signatures` list them"
        raise EtlError(f"No panic has an id that starts with {name!r}, and no error with a signature. {listings}.")
    noun = "error" if matches[0]["error_id"] else "panic"
    return _only_match(matches, f"{name!r} is ambiguous: {len(matches):,} {noun}s start with it.")


def page_of(url: str) -> str:
    """`https://github.com/Acme/x/issues/7?a=1#issuecomment-9` gives `https://github.com/acme/x/issues/7`."""
    return url.lower().partition("#")[0].partition("?")[0].rstrip("/")


def runs_at(db: DuckDBPyConnection, url: str) -> list[str]:
    """The runs in a comment, or in an issue with its comments, and in the logs that those link to."""
    page, fragment = page_of(url), url.lower().partition("#")[2]
    wanted = f"{page}#{fragment}" if fragment.startswith("issuecomment-") else page
    if run_ids := ask_values(db, "lookup/runs_at_url", str, url=wanted):
        return run_ids
    if not ask_values(db, "lookup/issue_at_url", str, url=page):
        raise EtlError(f"The store has no issue at {url}. `etl ingest` that URL, or an export that holds it.")
    unread = ask(db, "lookup/unread_links", UnreadLink, url=page)
    links = [f"  {link['linked_file']}: {link['reason']}" for link in unread[:_LISTED]]
    raise EtlError("\n".join([f"{url} holds no log.", *links]))


def _find_by_prefix(db: DuckDBPyConnection, query: str, noun: str, prefix: str, listing_command: str) -> str:
    matches = ask(db, query, IdMatch, prefix=prefix)
    if not matches:
        raise EtlError(f"No {noun} has an id that starts with {prefix!r}. `{listing_command}` lists them.")
    exact = [match for match in matches if match["id"] == prefix]  # `3f2a-r1` is also the start of `3f2a-r17`.
    return _only_match(exact or matches, f"{prefix!r} is ambiguous: {len(matches):,} {noun}s start with it.")["id"]


def _only_match(matches: Sequence[AnyMatch], complaint: str) -> AnyMatch:
    if len(matches) > 1:
        lines = [f"  {match['id']}  {match['note']}" for match in matches[:_LISTED]]
        rest = [f"  and {len(matches) - _LISTED:,} more"] if len(matches) > _LISTED else []
        raise EtlError("\n".join([complaint, *lines, *rest]))
    return matches[0]
