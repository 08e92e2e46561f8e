"""Commands that query the store."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pipeline.cli.common import StoreOption, open_store, say, terminal_width, warn
from pipeline.errors import EtlError
from pipeline.present.text import aligned

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

RowFormat = Literal["table", "csv", "json", "markdown"]


def sql(
    query: Annotated[
        str | None, typer.Argument(help="DuckDB SQL, or a view's name. Without it, a shell opens.")
    ] = None,
    row_format: Annotated[RowFormat, typer.Option("--format", help="How to print the rows.")] = "table",
    store: StoreOption = None,
) -> None:
    """Query the store. No query can change it.

    Example: etl sql "select * from walk_latency where walk = 'apply'"
    """
    with open_store(store).connect() as db:
        if query is not None:
            _print_rows(db, query, row_format)
            return
        has_failed = False
        for statement in _read_statements():
            try:
                _print_rows(db, statement, row_format)
            except EtlError as error:
                warn(f"Error: {error}")
                has_failed = True
        if has_failed and not sys.stdin.isatty():
            raise typer.Exit(1)


def _print_rows(db: DuckDBPyConnection, query: str, row_format: RowFormat) -> None:
    from pipeline.present import results

    rows = results.ask(db, query)
    if row_format != "table":
        writers = {"csv": results.write_csv, "json": results.write_json, "markdown": results.write_markdown}
        writers[row_format](rows, sys.stdout)
    elif results.write_table(rows, sys.stdout, terminal_width()):
        warn(f"Only the first {results.TABLE_ROWS:,} rows are shown. The other formats print them all.")


def _read_statements() -> Iterator[str]:
    is_interactive = sys.stdin.isatty()
    if is_interactive:
        with suppress(ImportError):
            import_module("readline")  # Gives input() editing and history.
        warn("DuckDB shell, read-only. End a query with `;`. `show tables;` lists what there is. Ctrl-D leaves.")
    lines: list[str] = []
    while True:
        try:
            line = input(("...> " if lines else "etl> ") if is_interactive else "")
        except EOFError:
            line = ".quit"
        if line.strip() in (".quit", ".exit"):
            break
        lines += [line] if lines or line.strip() else []
        if line.rstrip().endswith(";"):
            yield "\n".join(lines)
            lines = []
    if lines:
        yield "\n".join(lines)


def views(
    name: Annotated[str | None, typer.Argument(help="A table or view to describe.")] = None, store: StoreOption = None
) -> None:
    """List the views and tables, or describe one's columns.

    Example: etl views walk_latency
    """
    from pipeline.present.reference import relations

    open_store(store)
    known = {relation.name: relation for relation in relations()}
    if name is None:
        for kind in ("view", "table", "macro"):
            rows = aligned([(one.name, one.summary) for one in known.values() if one.kind == kind])
            say("\n  ".join([f"{kind.capitalize()}s", *rows]) + "\n")
        say("`etl views NAME` describes the columns, and `etl sql NAME` prints the rows.")
        return
    if name not in known:
        hint = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, n=1))
        raise EtlError(f"There is no table or view named {name}.{hint} `etl views` lists them.")
    relation = known[name]
    say(f"{name}: {relation.summary}\n{relation.notes}\n")
    indent = 4 + sum(max((len(column[n]) for column in relation.columns), default=0) for n in (0, 1))
    for line in aligned(relation.columns):
        say(textwrap.fill(line, max(terminal_width() or 1000, indent + 30), subsequent_indent=" " * indent))
