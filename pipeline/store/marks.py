"""`etl mark`: records which issue tracks a crash or an error, and which version fixes it."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from operator import itemgetter

from duckdb import DuckDBPyConnection

from pipeline.errors import EtlError
from pipeline.store.ledger import Ledger
from pipeline.store.lookup import find_panic_or_error
from pipeline.store.querying import Record, select
from pipeline.store.snapshots import Store
from pipeline.store.writer import writing

Notify = Callable[[str], None]

_VERSION = re.compile(r"v?(\d{1,8}\.\d{1,8}\.\d{1,12}(?:-[0-9A-Za-z.-]+)?)", re.ASCII)
_MARK_KEY = itemgetter("source_id", "line_no", "error_id")
_URL = re.compile(r"https?://[^\s<>\x00-\x1f]+")


def mark(store: Store, name: str, issue: str | None, fixed_in: str | None, notify: Notify) -> Record:
    """Marks the panic or error that `name` identifies, and returns it with its mark.

    For `issue` and `fixed_in`, None keeps the value of the signature's latest mark, and an empty string clears it.
    """
    version = _VERSION.fullmatch(fixed_in or "")
    if fixed_in and not version:
        raise EtlError(f"{fixed_in!r} is not a version. Give one like 1.2.3 or 1.2.0-rc1.")
    if issue and not _URL.fullmatch(issue):
        raise EtlError(f"{issue!r} is not a URL. Give the issue's whole address, from https:// on.")
    store.manifest()
    with writing(store, notify) as writer:
        with store.connect() as db:
            finding: Record = dict(find_panic_or_error(db, name))
            earlier = _marks_on_signature(db, finding)
        noun = f"{'Error' if finding['error_id'] else 'Panic'} {finding['id']}"
        if fixed_in and finding["program"] is None:
            raise EtlError(f"{noun} does not show which program failed, so no version applies.")
        latest = earlier[0] if earlier else {"issue": None, "fixed_in": None}
        new = finding | {
            "source_id": finding["id"].partition("-")[0],
            "line_no": finding["line"],
            "issue": latest["issue"] if issue is None else issue or None,
            "fixed_in": latest["fixed_in"] if fixed_in is None else version and version[1],
            "marked_at": datetime.now(UTC).replace(tzinfo=None),
        }
        is_removal = new["issue"] is None and new["fixed_in"] is None
        if is_removal and not earlier:
            raise EtlError(f"{noun} has no mark to remove. What the tracker says stays, unless a mark overrules it.")

        ledger = Ledger(writer)
        gone = set(map(_MARK_KEY, earlier if is_removal else [new]))
        ledger.marks = [row for row in ledger.marks if _MARK_KEY(row) not in gone] + ([] if is_removal else [new])
        ledger.commit()
        return new


def _marks_on_signature(db: DuckDBPyConnection, finding: Record) -> list[Record]:
    """The marks on anything with the same signature and program, the latest first."""
    if finding["error_id"]:
        query = (
            "select marks.* from marks join errors using (error_id) where failed_program is not distinct from $program"
        )
    else:
        query = """select marks.* from marks join panics using (source_id, line_no)
            where error_id is null and panics.program is not distinct from $program"""
    parameters = {key: finding[key] for key in ("signature", "program")}
    return select(db, f"{query} and signature = $signature order by marked_at desc", parameters)
