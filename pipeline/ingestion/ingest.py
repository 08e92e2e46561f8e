"""Ingests files, GitHub's URLs and other stores: lists them, starts the workers, and takes the store's lock."""

import os
from collections.abc import Iterable
from pathlib import Path

from pipeline.errors import EtlError
from pipeline.github.urls import named_by
from pipeline.ingestion.options import Options
from pipeline.ingestion.pools import open_pool
from pipeline.ingestion.summary import Summary
from pipeline.read.inputs import Input, list_inputs
from pipeline.read.links import is_url
from pipeline.settings import chunk_bytes
from pipeline.store.manifest import MANIFEST
from pipeline.store.snapshots import OWN_NAMES, Store


def ingest_paths(paths: Iterable[str | os.PathLike[str]], store: Store, options: Options) -> Summary:
    given = [os.fspath(path) for path in paths]
    names = [name for name in given if not is_url(name)]
    on_github = list(dict.fromkeys(named_by(name) for name in given if is_url(name)))
    named_stores = list(dict.fromkeys(Store(Path(name).resolve()) for name in names if _is_store(name)))
    listing = list_inputs(names, passed_over=[one.root / name for one in (store, *named_stores) for name in OWN_NAMES])
    if not (listing.inputs or named_stores or on_github):
        causes = [f"{path}: {reason}" for path, reason in listing.missing]
        raise EtlError("\n".join(causes) or f"No files were found in {', '.join(names) or 'no paths'}.")
    with open_pool(options.jobs, options.cluster) as pool:
        # With a new store no file can be known already, so the workers are sure to be needed. Starting them now lets
        # them import polars while this process does.
        if not store.exists and sum(item.size for item in listing.inputs) > 2 * chunk_bytes():
            pool.preload("pipeline.ingestion.batches")
        from pipeline.ingestion.coordinator import Coordinator
        from pipeline.ingestion.merging import merge_store
        from pipeline.store.writer import writing

        with writing(store, options.notify, wait_s=options.lock_wait_s) as writer:
            summary = Coordinator(writer, pool, options, listing.inputs).run() if listing.inputs else Summary()
            for other in named_stores:
                merge_store(other, writer, options, summary)
            for host, target in on_github:
                from pipeline.ingestion.from_github import ingest_url  # It loads the HTTP library.

                ingest_url(host, target, writer, options, summary)
    has_read = listing.inputs or named_stores or summary.issues or summary.stored or summary.known or summary.skipped
    if not has_read and len(summary.failed) == len(on_github):
        raise EtlError("\n".join(f"{path}: {reason}" for path, reason in summary.failed + listing.missing))
    summary.skipped.sort()
    summary.failed = sorted(summary.failed + listing.missing)
    return summary


def ingest_as(name: str, file: Path, store: Store, options: Options) -> Summary:
    """Stores a temporary file under a name that will still mean something when the file is gone."""
    from pipeline.ingestion.coordinator import Coordinator
    from pipeline.store.writer import writing

    with (
        file.open("rb") as opened,
        open_pool(1, None) as pool,
        writing(store, options.notify, wait_s=options.lock_wait_s) as writer,
    ):
        return Coordinator(writer, pool, options, [Input(name, file=opened)]).run()


def _is_store(name: str) -> bool:
    """Asked only of the paths that the user named. A store deeper within a folder is not merged."""
    snapshots = Path(name).glob(f"snapshots/[0-9]*/{MANIFEST}") if os.access(name, os.X_OK) else ()
    return any(manifest.with_name("sources").is_dir() for manifest in snapshots)
