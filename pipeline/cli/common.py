"""What the commands share. Each imports what it needs when it runs, so that `--help` is quick."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.present.text import inert

if TYPE_CHECKING:
    from pipeline.store.snapshots import Store

StoreOption = Annotated[
    Path | None, typer.Option("--store", metavar="DIR", help="The store. Default: $ETL_STORE, else data/store.")
]
JobsOption = Annotated[int | None, typer.Option(min=1, metavar="N", help="Use at most this many cores. Default: all.")]


def program() -> str:
    """How the user called us, for commands that they can paste."""
    return os.environ.get("ETL_COMMAND", "etl")


def say(text: str) -> None:
    print(inert(text))


def warn(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)


def terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def limit_threads(jobs: int | None) -> None:
    """Polars reads this once, when it is imported."""
    if jobs:
        os.environ["POLARS_MAX_THREADS"] = str(jobs)


def open_store(path: Path | None) -> Store:
    from pipeline.store.snapshots import Store

    store = Store.at(path)
    if store.exists and store.manifest().is_outdated:
        warn("This release has a newer parser or other views than the store. `etl rebuild` brings it up to date.")
    return store
