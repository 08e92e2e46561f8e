"""The same lines give the same rows for as long as PARSER_VERSION stands: only a new one makes stores offer a rebuild.

parsed_rows.txt has the rows of every log that the tests keep. After a change that you meant, raise PARSER_VERSION in
settings.py and run this with --update. If no release has today's version yet, delete the file instead of raising it.
`git diff --word-diff tests/parsed_rows.txt` then shows each value that changed, below the name of its log.

In that file, a log's path is followed by its rows, indented: the table and the row's key, and then `column=value` for
each column that is not null. Ids lack the `source_id` that they start with. Many rows of one table are summed up in one
line, in which a column whose values differ has a checksum such as `#9f86d0`.
"""

import hashlib
from itertools import groupby
from pathlib import Path

import pytest
from support import ROOT

import pipeline
from pipeline.settings import PARSER_VERSION
from pipeline.store.catalog import columns_of, qualified
from pipeline.tables import PARSED, TABLES

PINNED = Path(__file__).with_name("parsed_rows.txt")
COLUMNS = "columns of each table"
MOST_ROWS = 3  # Of one log in one table. With more, the file would be too big to review.
LONGEST_VALUE = 70


def checksum(text):
    return "#" + hashlib.sha256(text.encode()).hexdigest()[:6]


def shown(value):
    text = value.replace("\\", "\\\\").replace("\t", "\\t").replace("\r", "\\r").replace("\n", "\\n")
    is_whole = len(text) <= LONGEST_VALUE and text == text.rstrip()  # An editor may drop spaces at a line's end.
    return text if is_whole else f"{text[:30]}...{text[-30:]}{checksum(text)}"


def summed_up(values):
    return shown(values[0]) if len(set(values)) == 1 else checksum(repr(values))


def described(table, rows):
    """The lines for one log's rows of a table, as {label: {column: value}}."""
    if len(rows) > MOST_ROWS or table.name in ("lines", "eval_steps"):
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        cells = {name: summed_up(values) for name, values in columns.items() if set(values) != {None}}
        return {f"{table.name} (all)": {"rows": str(len(rows))} | cells}
    return {
        " ".join([table.name, *(shown(row[key]) for key in table.key if key in row)]): {
            name: shown(value) for name, value in row.items() if value is not None and name not in table.key
        }
        for row in rows
    }


def rows_by_log(store):
    """As {log: {label: {column: value}}}. An edited log has another id, and so counts as a new one."""
    with pipeline.connect(store) as db:
        paths = db.execute("select source_id, min(path) from locations group by all order by 2").fetchall()
        names = {source_id: f"{Path(path).relative_to(ROOT)} ({source_id})" for source_id, path in paths}
        found = {name: {} for name in names.values()}
        for table in PARSED.values():
            rows = db.sql(f"""select source_id, replace(columns(* exclude source_id)::varchar, source_id || '-', '')
                from {qualified(table)} t order by source_id, {", ".join(f"t.{key}" for key in table.key)}""")
            columns = [name for name in table.schema if name != "source_id"]
            for source_id, own in groupby(rows.fetchall(), key=lambda row: row[0]):
                found[names[source_id]] |= described(table, [dict(zip(columns, row[1:], strict=True)) for row in own])
    types = {
        name: {column: f"{position}:{kind}" for position, (column, kind) in enumerate(columns_of(table).items(), 1)}
        for name, table in TABLES.items()
    }
    return {COLUMNS: types} | found


def write_pinned(logs):
    lines = [f"parser version {PARSER_VERSION}"]
    for log, rows in logs.items():
        lines += ["", log]
        lines += ["  " + "\t".join([label, *map("=".join, cells.items())]) for label, cells in rows.items()]
    PINNED.write_text("\n".join(lines) + "\n", "utf-8")


def read_pinned():
    heading, *sections = PINNED.read_text("utf-8").removesuffix("\n").split("\n\n")
    logs = {}
    for section in sections:
        log, *lines = section.split("\n")
        rows = (line.removeprefix("  ").split("\t") for line in lines)
        logs[log] = {label: dict(cell.split("=", 1) for cell in cells) for label, *cells in rows}
    return int(heading.split()[-1]), logs


def differences(pinned, today):
    for log in sorted(pinned.keys() & today.keys()):
        for label in pinned[log] | today[log]:
            before, after = pinned[log].get(label), today[log].get(label)
            if before is None or after is None:
                yield f"{log}: {label} is {'new' if before is None else 'gone'}: {after or before}"
                continue
            for column in before | after:
                if before.get(column) != after.get(column):
                    yield f"{log}: {label}: {column} was {before.get(column)!r}, and is {after.get(column)!r}"


def test_parsed_rows_change_only_with_the_parser_version(request, corpus_store):
    today = rows_by_log(corpus_store)
    version, pinned = read_pinned() if PINNED.exists() else (0, {})
    assert version <= PARSER_VERSION, "PARSER_VERSION must never go down."
    if version == PARSER_VERSION and (changed := list(differences(pinned, today))):
        advice = f"Changes: {len(changed)}. If they are meant, the top of {Path(__file__).name} says what to do."
        pytest.fail("\n".join([*changed[:40], advice]), pytrace=False)
    if request.config.getoption("--update"):
        write_pinned(today)
        version, pinned = read_pinned()
    assert version == PARSER_VERSION, "Run this with --update, to pin the new version's rows."
    assert len(today.keys() & pinned.keys()) > len(today) / 2, "Run this with --update, to pin the new logs."
