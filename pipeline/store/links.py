"""The rows of `linked_logs`. A link has one row for each file behind it, or a single row if it gave none."""

from collections.abc import Collection, Iterable, Sequence

from pipeline.store.querying import Record

NOT_YET = "not fetched yet; `etl ingest` the URL of the issue or of its repository"
_FETCH_COLUMNS = ("status", "reason", "source_id", "linked_file")


def unfetched(row: Record) -> Record:
    return row | {"status": "not_followed", "reason": NOT_YET, "source_id": None, "linked_file": row["url"]}


def is_due(row: Record) -> bool:
    """Whether the next ingest of its tracker should fetch it."""
    return bool(row["status"] == "failed" or row["reason"] == NOT_YET)


def with_files(links: Iterable[Record], *known: Sequence[Record]) -> list[Record]:
    """The rows for an issue's links, keeping what has been fetched for each.

    Each of `known` is a set of earlier rows, as from one store. The set that got furthest with a link gives that link's
    files, and the first wins a tie.
    """
    rows = []
    for url, link in {link["url"]: link for link in links}.items():
        files = max(([row for row in some if row["url"] == url] for some in known), key=_progress)
        rows += [link | {name: file[name] for name in _FETCH_COLUMNS} for file in files] or [unfetched(link)]
    return rows


def _progress(files: Sequence[Record]) -> tuple[bool, bool, bool]:
    """Sorts higher for a link that gave a log, then for one that needs no more fetching, then for one that has rows."""
    return any(row["source_id"] for row in files), bool(files) and not any(map(is_due, files)), bool(files)


def without_sources(rows: Sequence[Record], source_ids: Collection[str]) -> list[Record]:
    """Sets the rows of these logs back to "not fetched yet", so that the next ingest fetches them again."""
    kept = [unfetched(row) if row["source_id"] in source_ids else row for row in rows]
    return list({(row["url"], row["linked_file"], row["source_id"]): row for row in kept}.values())
