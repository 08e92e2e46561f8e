"""Finds out, when two stores are merged, whether one has a longer state of a file that the other has too.

An ingest proves growth by hashing the file's first bytes (`growth.py`). In a merge the files are not at hand, so the
stored lines are compared.
"""

from collections.abc import Iterator, Mapping

import polars as pl

from pipeline.store.ledger import Ledger


def grown_pairs(candidates: Mapping[str, set[str]], ledger: Ledger) -> Iterator[tuple[str, str, str]]:
    """`candidates` has sources by path. Yields a path, an earlier state, and the largest source that it grew into."""
    sizes = {
        source_id: ledger.sources[source_id]["bytes"] or 0
        for path, source_ids in candidates.items()
        for source_id in source_ids
        if ledger.is_ingested(source_id) and not ledger.locations[source_id][path]["url"]
    }
    if not sizes:
        return
    lines = ledger.writer.scan("lines").filter(pl.col("source_id").is_in(list(sizes)))
    hashed = lines.select("source_id", "line_no", pl.col("text").hash()).group_by("source_id")
    in_order = hashed.agg(pl.col("text").sort_by("line_no")).collect(engine="streaming")
    hashes = dict(zip(in_order["source_id"], in_order["text"], strict=True))

    def text_at(source_id: str, line_no: int) -> str:
        return str(lines.filter(source_id=source_id, line_no=line_no).select("text").collect().item())

    def starts_with(grown: str, earlier: str) -> bool:
        last = len(hashes[earlier])  # This line may have been half written.
        return (
            len(hashes[grown]) >= last
            and hashes[grown].head(last - 1).equals(hashes[earlier].head(last - 1))
            and text_at(grown, last).startswith(text_at(earlier, last))
        )

    for path, source_ids in candidates.items():
        largest_first = sorted(source_ids & sizes.keys(), key=lambda source_id: (-sizes[source_id], source_id))
        for earlier in largest_first:
            larger = (source_id for source_id in largest_first if sizes[source_id] > sizes[earlier])
            if grown := next((source_id for source_id in larger if starts_with(source_id, earlier)), None):
                yield path, earlier, grown
