"""What the commands share. Each imports what it needs when it runs, so that `--help` is quick."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from pipeline.errors import EtlError, shortage
from pipeline.present.text import inert
from pipeline.settings import FORMAT, MASKING_SINCE, PARSER_VERSION

if TYPE_CHECKING:
    from pipeline.store.snapshots import Store

StoreOption = Annotated[
    Path | None, typer.Option("--store", metavar="DIR", help="The store. Default: $ETL_STORE, else data/store.")
]
JobsOption = Annotated[int | None, typer.Option(min=1, metavar="N", help="Use at most this many cores. Default: all.")]
LabelOption = Annotated[
    list[str] | None,
    typer.Option("--label", metavar="KEY=VALUE", help="Label the logs, such as env=prod. It may be repeated."),
]


def labels_of(pairs: list[str] | None) -> dict[str, str]:
    labels = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not (key.strip() and equals and pair.isprintable()):
            raise typer.BadParameter(f"{pair!r} is not KEY=VALUE.", param_hint="--label")
        labels[key] = value
    return labels


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        say(f"etl {version('terraform-log-etl')} (store format {FORMAT}, parser {PARSER_VERSION})")
        raise typer.Exit


def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """The options that go before any command's name. Typer needs a function to declare them on."""


def program() -> str:
    """How the user called us, for commands that they can paste."""
    return os.environ.get("ETL_COMMAND", "etl")


def say(text: str) -> None:
    _print(text, sys.stdout)


def warn(text: str) -> None:
    _print(text, sys.stderr)


def _print(text: str, stream: TextIO) -> None:
    """If the reader has left, as `head` does, the command still finishes its work and gives its own exit code."""
    try:
        print(inert(text), file=stream, flush=True)
    except BrokenPipeError:
        discard(stream)


def discard(stream: TextIO) -> None:
    """Sends whatever is still written to the stream to /dev/null, also what Python flushes as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def limit_threads(jobs: int | None) -> None:
    """Must be called before polars is imported, which reads the variable only then."""
    if jobs:
        os.environ["POLARS_MAX_THREADS"] = str(jobs)


def warn_of_divergence(store: Store, notify: Callable[[str], None] = warn) -> None:
    """Warns if another copy of the store was synced into it: see `store/history.py`."""
    from pipeline.store.history import divergence_notice

    if notice := divergence_notice(store, program()):
        notify(notice)


def open_store(path: Path | None, says_divergence: bool = True) -> Store:
    """Repairs the store's links, and warns if it is damaged, outdated or mixed with another copy."""
    from pipeline.store.damage import tables_in
    from pipeline.store.snapshots import Store

    store = Store.at(path)
    if not store.exists:
        return store
    if store.restore_links():
        warn(f"The store at {store.root} had lost its links, as in some copies. They are restored.")
    if store.correct_stale_link():
        warn(f"{store.root / 'current'} pointed to an older snapshot, as after some syncs. It is corrected.")
    if says_divergence:
        warn_of_divergence(store)
    if damage := store.damage():
        warn(f"The store has damage in {tables_in(damage)}. `{program()} rebuild` mends it, or says how to.")
    elif store.manifest().is_outdated:
        warn(
            "The store's rows are as an older release read them, and a table or column that it lacked is empty. "
            f"`{program()} rebuild` brings them up to date."
        )
    if store.manifest().parser_version < MASKING_SINCE:
        from pipeline.present.masking_notice import NOTICE

        warn(NOTICE.replace("`etl ", f"`{program()} "))
    return store


def described(error: BaseException) -> str | None:
    """The message for an error that the user can mend. None for a bug."""
    if isinstance(error, EtlError):
        return str(error)
    if lacking := shortage(error):
        return ": ".join([f"The command failed, as {lacking}", *str(error).splitlines()[:1]])
    if isinstance(error, OSError):
        return str(error)
    import duckdb

    from pipeline.store.damage import query_failure

    is_in_our_sql = isinstance(error, duckdb.BinderException | duckdb.CatalogException | duckdb.ParserException)
    if isinstance(error, duckdb.Error) and not is_in_our_sql:
        return query_failure(error, f"If the store is damaged, `{program()} rebuild` tests every part and mends it.")
    return None
