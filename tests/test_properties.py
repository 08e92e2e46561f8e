"""Seeded property tests of the line reader and the console parser: a prefix, a colour or a chunk's cut changes no row.

Each log is ingested as it was printed and in disguise, and every column of every parsed table is compared.
"""

import random
import re
from collections import defaultdict
from itertools import zip_longest

import pytest
from prefixes import made_up_prefix, wrapped
from support import CASES, PLANS, log_text, stored

import pipeline
from pipeline.store.catalog import qualified
from pipeline.tables import PARSED

CONSOLES = sorted(path.stem for path in PLANS.glob("*.xz") if "trace" not in path.name)
CONSOLES += ["1.9.8-panic-console.txt", "0.12.31-recovered.txt", "1.5.7-ui.jsonl"]
DEBUG_LOGS = [
    "terraform-0.11.14-provider-panic.log",
    "terraform-0.13.7-provider-panic-console.txt",
    "terraform-1.15.5-provider-panic.log",
    "opentofu-1.11.5-core-panic.log",
    "1.15.5-s3-state-at-debug.log",
    "1.15.5-panic.jsonl",
]
REAL = {name: log_text(name) for name in (*CONSOLES, *DEBUG_LOGS)}
QUIRKS = {case.name: (case / "input.log").read_text("utf-8", "replace") for case in sorted(CASES.iterdir())}

COMPOSE_SERVICE = "infra-1  | "
LISTED_PREFIXES = [
    COMPOSE_SERVICE,
    "> ",
    "    widget_test.go:{line}: ",
    "#12 {elapsed:.3f} ",
    "{at:%Y-%m-%dT%H:%M:%S}.{ms:03}4567Z ",
    "deploy (eu)\tRun terraform\t{at:%Y-%m-%dT%H:%M:%S}.{ms:03}4567Z ",
    "{at:%Y-%m-%dT%H:%M:%S}.{ms:03}456Z 01O ",
    "[{at:%Y-%m-%dT%H:%M:%S}.{ms:03}Z] ",
    "{at:%H:%M:%S} ",
]
QUOTING_WRAPPERS = ["ts={at:%H:%M:%S} level={level} msg={quoted}", '{{"stream":"{stream}","n":{line},"log":{quoted}}}']
COLOURS = ["0", "1", "4", "31", "32", "90", "1;33", "38;5;208", "38;2;255;128;0"]
IS_ABOUT_TIME = re.compile(r"^stages\.|_(at|ms|minutes)$|\.(clock|timed_by|is_length_lower_bound)$")


def rows_by_log(store):
    """As {file name: {"table.column": values}}. The text of lines is left out, and so is the id of the source."""
    by_source = defaultdict(dict)
    with pipeline.connect(store) as db:
        for table in PARSED.values():
            names = [name for name in table.schema if name != "source_id" and (table.name, name) != ("lines", "text")]
            columns = ", ".join(f"""replace("{name}"::varchar, source_id, '') as "{name}\"""" for name in names)
            order = ", ".join(f"t.{key}" for key in table.key)
            rows = db.sql(f"select source_id, {columns} from {qualified(table)} t order by {order}").pl()
            for source_id, *values in rows.group_by("source_id").all().iter_rows():
                by_source[source_id] |= {f"{table.name}.{name}": own for name, own in zip(names, values, strict=True)}
        files = db.execute("select parse_filename(path), source_id from locations").fetchall()
    return {name: by_source[source_id] for name, source_id in files}


def changes(before, after, left_out=()):
    """The first value that differs in each column."""
    for column in before | after:
        if before.get(column) != after.get(column) and column not in left_out:
            pairs = zip_longest(before.get(column, []), after.get(column, []), fillvalue="no row")
            yield next(f"{column} of row {n}: {a!r} became {b!r}" for n, (a, b) in enumerate(pairs, 1) if a != b)


@pytest.fixture(scope="module")
def as_printed(tmp_path_factory):
    rows = rows_by_log(stored(tmp_path_factory.mktemp("as printed"), REAL | QUIRKS))
    assert all("runs.outcome" in rows[name] for name in REAL)
    return rows


def told_by(form, rows):
    """The columns that a prefix rightly fills. A log that has its own clock must keep that."""
    if "{at:" in form and "log" not in rows.get("runs.clock", []):
        columns = (f"{table.name}.{name}" for table in PARSED.values() for name in table.schema)
        return set(filter(IS_ABOUT_TIME.search, columns))
    return {"runs.unit"} if form.startswith(COMPOSE_SERVICE) else set()


def assert_unchanged(as_printed, folder, disguised):
    """`disguised` lists a log's name, the form of its lines, and its new text."""
    found = rows_by_log(stored(folder, {str(number): text for number, (*_, text) in enumerate(disguised)}))
    faults = []
    for number, (name, form, _) in enumerate(disguised):
        changed = list(changes(as_printed[name], found[str(number)], told_by(form, as_printed[name])))
        faults += [f"{name} as {form!r}, in {folder}/logs/{number}: {change}" for change in changed[:3]]
    assert not faults, "\n".join(faults)


def behind(forms, names, chance):
    return [(name, form, "".join(wrapped(REAL[name], form, chance))) for name, form in zip(names, forms, strict=True)]


def coloured(text, chance):
    """Colours start and end at the edges of words and of lines, as Terraform's and a CI's do."""

    def paint(edge):
        return f"\x1b[{chance.choice(COLOURS)}m" if chance.random() < 0.2 else ""

    return re.sub(r"(?m)^(?=.)|$(?<=.)|(?<= )(?=[^ ])|(?<=[^ ])(?= )", paint, text)


def test_a_colour_changes_no_row(as_printed, tmp_path):
    chance = random.Random(20)
    assert_unchanged(
        as_printed, tmp_path, [(name, "in colour", coloured(text, chance)) for name, text in (REAL | QUIRKS).items()]
    )


def test_a_prefix_of_a_known_program_changes_no_row(as_printed, tmp_path):
    chance = random.Random(4)
    forms = [chance.choice(LISTED_PREFIXES) + "{text}" for _ in range(2 * len(REAL))]
    assert_unchanged(as_printed, tmp_path, behind(forms, [*REAL] * 2, chance))


def test_a_prefix_that_is_on_no_list_changes_no_row(as_printed, tmp_path):
    chance = random.Random(12)
    names = [*REAL, *DEBUG_LOGS * 4]
    disguised = behind([made_up_prefix(chance) + "{text}" for _ in names], names, chance)
    for form in [*QUOTING_WRAPPERS, "runner {line} │ {text}"]:
        disguised += behind([form] * 6, chance.sample(DEBUG_LOGS, 3) + chance.sample(CONSOLES, 3), chance)
    assert_unchanged(as_printed, tmp_path, disguised)


def job(logs, count, chance):
    return "".join(f"$ terraform apply\n{text}\n" for text in chance.sample(list(logs.values()), count))


def consoles(chance):
    return job({name: REAL[name] for name in CONSOLES if "json" not in name}, 12, chance)


def quirks(chance):
    return job(QUIRKS, len(QUIRKS), chance)


def consoles_in_colour_behind_a_prefix(chance):
    return "".join(wrapped(coloured(consoles(chance), chance), made_up_prefix(chance) + "{text}", chance))


def a_debug_log_behind_a_prefix_that_shows_late(chance):
    notes = "".join(f"Step {number} of the job has finished.\n" for number in range(450))
    return "".join(wrapped(notes + REAL[DEBUG_LOGS[2]], "{line} runner {level}: {text}", chance))


@pytest.mark.parametrize(
    "make", [consoles, quirks, consoles_in_colour_behind_a_prefix, a_debug_log_behind_a_prefix_that_shows_late]
)
def test_a_chunks_cut_changes_no_row(tmp_path, monkeypatch, make):
    chance = random.Random(make.__name__)
    logs = {"job.txt": make(chance)}
    whole = rows_by_log(stored(tmp_path / "whole", logs))["job.txt"]
    monkeypatch.setenv("ETL_CHUNK_MB", str(len(logs["job.txt"]) / chance.uniform(6, 9) / 1e6))
    cut = rows_by_log(stored(tmp_path / "cut", logs))["job.txt"]
    assert len(whole["lines.line_no"]) > 1000 and "runs.outcome" in whole
    assert list(changes(whole, cut)) == []
