"""The console is read block by block: text inside a block is that block's, in any form and wherever a chunk is cut."""

import json
import random

import pytest
from support import PLANS, ask, every_row, log_text, stored
from test_prefixes import made_up_prefix, wrapped

LOGS = sorted(path.stem for path in PLANS.glob("*.xz") if "trace" not in path.name)
LOOKALIKES = ["Error: no route", "Plan: 9 to add, 0 to change, 0 to destroy.", "Apply complete! Resources: 9 added"]
START = "acme_db.a: Creating...\nacme_db.a: Creation complete after 1s [id=a]\n"
END = "\nApply complete! Resources: 1 added, 0 changed, 0 destroyed.\n"
BLOCKS = {
    "a boxed warning": START + "╷\n│ Warning: Check failed\n│ \n│ It said:\n│ {}\n╵\n" + END,
    "a bare warning": START + "\nWarning: Check failed\n\nIt said:\n{}\n" + END,
    "an output": START + END + "\nOutputs:\n\nnote = <<EOT\nIt said:\n{}\nEOT\n",
    "a bare output": START + END + "\nOutputs:\n\nnote = It said:\n{}\n",
    "a provisioner's output": START + "acme_db.a (local-exec): {}\n" + END,
    "a planned value": "Terraform will perform the following actions:\n\n  # acme_db.a will be created\n"
    '  + resource "acme_db" "a" {{\n      + note = <<-EOT\n            {}\n        EOT\n    }}\n\n'
    "Plan: 1 to add, 0 to change, 0 to destroy.\n" + START + END,
}
ANSWERS = [
    "select source_id, command, outcome from runs",
    "select source_id, address, summary, config_file, config_line from errors",
    "select source_id, address, action, status from vertices",
    "select source_id, address, action, reason, changed_attributes, forced_by, result from changes",
    "select source_id, summary, occurrences, signature from warnings",
]


def answers(store):
    names = dict(ask(store, "select parse_filename(path), source_id from locations"))
    rows = [ask(store, f"{query} order by all") for query in ANSWERS]
    return {name: [[row[1:] for row in table if row[0] == own] for table in rows] for name, own in names.items()}


def test_what_a_block_quotes_is_no_error_and_no_other_run(tmp_path):
    logs = {f"{name} {at}": block.format(line) for name, block in BLOCKS.items() for at, line in enumerate(LOOKALIKES)}
    found = answers(stored(tmp_path, logs))
    one_apply = [[("apply", "success")], [], [("acme_db.a", "create", "ok")]]
    assert {name: rows for name, rows in found.items() if rows[:3] != one_apply} == {}


def test_each_recorded_plan_and_apply_is_one_run(tmp_path):
    found = answers(stored(tmp_path, {name: log_text(name) for name in LOGS}))
    outcomes = {name: [outcome for _, outcome in runs] for name, (runs, *_) in found.items()}
    assert outcomes == {name: ["error" if "failed" in name else "success"] for name in LOGS}


def test_a_prefix_or_a_colour_changes_no_answer(tmp_path):
    chance, clean = random.Random(20), {name: log_text(name) for name in LOGS}
    logs = {f"prefix {name}": "".join(wrapped(clean[name], made_up_prefix(chance) + "{text}", chance)) for name in LOGS}
    for name in LOGS:
        painted = (f"\x1b[{chance.choice([0, 1, 31, 32])}m{line}\x1b[0m\n" for line in clean[name].splitlines())
        logs[f"colour {name}"] = "".join(painted)
    found = answers(stored(tmp_path, clean | logs))
    assert [name for name in logs if found[name] != found[name.partition(" ")[2]]] == []


@pytest.mark.parametrize("chunk_mb", ["0.003", "0.011"])
def test_a_chunks_cut_changes_no_row(tmp_path, monkeypatch, chunk_mb):
    names = random.Random(chunk_mb).sample(LOGS, 5)
    logs = {"job.txt": "".join(f"$ terraform apply\n{log_text(name)}" for name in names)}
    whole = every_row(stored(tmp_path / "whole", logs), leave_out=("sources", "locations"))
    monkeypatch.setenv("ETL_CHUNK_MB", chunk_mb)
    assert every_row(stored(tmp_path / "cut", logs), leave_out=("sources", "locations")) == whole


@pytest.mark.parametrize("name", ["1.5.7-ui.jsonl", "terraform-1.15.5-json.log", "opentofu-1.11.5-json.log"])
def test_a_pretty_printed_stream_reads_as_the_plain_one(tmp_path, name):
    plain = log_text(name)
    pretty = "".join(json.dumps(json.loads(line), indent=2) + "\n" for line in plain.splitlines())
    found = answers(stored(tmp_path, {"plain": plain, "pretty": pretty}))
    assert [outcome for _, outcome in found["plain"][0]] == ["success"]
    assert found["pretty"] == found["plain"]
