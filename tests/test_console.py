"""The console is read block by block: text inside a block is that block's."""

import json

from support import PLANS, ask, held_open, log_text, stored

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
    with held_open(store):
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


def test_a_pretty_printed_stream_reads_as_the_plain_one(tmp_path):
    plain = {
        name: log_text(name) for name in ("1.5.7-ui.jsonl", "terraform-1.15.5-json.log", "opentofu-1.11.5-json.log")
    }
    pretty = {
        f"pretty {name}": "".join(json.dumps(json.loads(line), indent=2) + "\n" for line in text.splitlines())
        for name, text in plain.items()
    }
    found = answers(stored(tmp_path, plain | pretty))
    for name in plain:
        assert [outcome for _, outcome in found[name][0]] == ["success"]
        assert found[f"pretty {name}"] == found[name]
