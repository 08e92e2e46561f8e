"""For `etl rebuild --accept-loss`: makes a damaged store's ledger agree with the lines that are left."""

from collections.abc import Mapping

from pipeline.read.content import Location
from pipeline.store.ledger import Ledger
from pipeline.tables.sources import SOURCES

LINES_LOST = "its stored lines were lost; ingest it again"
_UNKNOWN_PATH = "<lost>"


def incomplete(ledger: Ledger, lines_left: Mapping[str, int]) -> list[str]:
    """The sources that lack some of their lines."""
    return [
        source_id
        for source_id, source in ledger.sources.items()
        if source["status"] == "ingested" and source["lines"] not in (None, lines_left.get(source_id, 0))
    ]


def salvage(ledger: Ledger, lines_left: Mapping[str, int]) -> None:
    """A source that lacks lines is set to failed, not removed. Ingesting it again then finds its marks and labels."""
    for source_id in incomplete(ledger, lines_left):
        ledger.sources[source_id] |= {"status": "failed", "reason": LINES_LOST, "lines": None, "masked": None}
    # A lost row of `sources` is made up from `locations`, and a lost row of `locations` from `sources`.
    for source_id in sorted((lines_left.keys() | ledger.locations.keys()) - ledger.sources.keys()):
        status = "ingested" if source_id in lines_left else "failed"
        path = next(iter(ledger.locations[source_id]), _UNKNOWN_PATH)
        known = {"source_id": source_id, "path": path, "status": status, "reason": "its record was lost"}
        ledger.put_source(dict.fromkeys(SOURCES.schema) | known)
    for source_id, source in ledger.sources.items():
        if not ledger.locations[source_id]:
            ledger.add_location(source_id, Location(source["path"]))
    # So that the next ingest passes over no file and no issue as unchanged.
    ledger.inputs.clear()
    ledger.trackers.clear()
