"""Ingests files and other stores: lists them, starts the workers, and takes the store's lock."""

import os
from collections.abc import Iterable
from pathlib import Path

from pipeline.errors import EtlError
from pipeline.ingestion.options import Options
from pipeline.ingestion.pools import open_pool
from pipeline.ingestion.summary import Summary
from pipeline.read.inputs import list_inputs
from pipeline.settings import chunk_bytes
from pipeline.store.manifest import MANIFEST
from pipeline.store.snapshots import OWN_NAMES, Store


def ingest_paths(paths: Iterable[str | os.PathLike[str]], store: Store, options: Options) -> Summary:
    names = [os.fspath(path) for path in paths]
    named_stores = list(dict.fromkeys(Store(Path(name).resolve()) for name in names if _is_store(name)))
    listing = list_inputs(names, passed_over=[one.root / name for one in (store, *named_stores) for name in OWN_NAMES])
    if not (listing.inputs or named_stores):
        causes = [f"{path}: {reason}" for path, reason in listing.missing]
        raise EtlError("\n".join(causes) or f"No files were found in {', '.join(names) or 'no paths'}.")
    with open_pool(options.jobs, options.cluster) as pool:
        # A new store knows no file, so there is work for sure. The workers then import polars while this process does.
        if not store.exists and sum(item.size for item in listing.inputs) > 2 * chunk_bytes():
            pool.preload("pipeline.ingestion.batches")
        from pipeline.ingestion.coordinator import Coordinator
        from pipeline.ingestion.merging import merge_store
        from pipeline.store.writer import writing

        with writing(store, options.notify, wait_s=options.lock_wait_s) as writer:
            summary = Coordinator(writer, pool, options, listing.inputs).run() if listing.inputs else Summary()
            for other in named_stores:
                merge_store(other, writer, options, summary)
    summary.skipped.sort()
    summary.failed = sorted(summary.failed + listing.missing)
    return summary


def _is_store(name: str) -> bool:
    """Only a folder that is named counts, and not one that a walk comes upon."""
    snapshots = Path(name).glob(f"snapshots/[0-9]*/{MANIFEST}") if os.access(name, os.X_OK) else ()
    return any(manifest.with_name("sources").is_dir() for manifest in snapshots)
