"""What is and is not taken for a prefix, or for Terraform's own text. See also test_properties.py."""

from support import CASES, answers, ask, stored


def test_a_version_below_reaches_the_same_runs_wherever_a_chunk_is_cut(tmp_path, monkeypatch):
    def run(name, lines):
        return f"$ terraform apply\nacme_widget.{name}: Creating...\n" + "The job goes on.\n" * lines

    text = run("far", 5) + run("near", 900) + run("last", 300) + "Terraform v1.6.2\n"
    monkeypatch.setenv("ETL_CHUNK_MB", "0.003")
    cut = stored(tmp_path / "cut", {"job.txt": text})
    monkeypatch.delenv("ETL_CHUNK_MB")
    for store in (cut, stored(tmp_path / "whole", {"job.txt": text})):
        assert ask(store, "select version from runs order by first_line") == [(None,), ("1.6.2",), ("1.6.2",)]


def test_a_box_whose_drawing_was_lost_still_reads(tmp_path):
    clean = (CASES / "prompt_with_spaces" / "input.log").read_text("utf-8")
    bars = ["?", "???", "\ufffd", "\ufffd" * 3, "|"]
    mangled = {f"with {bar}": clean.translate(dict.fromkeys(map(ord, "╷│╵"), bar)) for bar in bars}
    found = answers(stored(tmp_path, {"clean": clean} | mangled))
    assert clean not in mangled.values()
    assert [name for name in mangled if found[name] != found["clean"]] == []


def test_text_that_only_resembles_terraforms_is_skipped(tmp_path):
    texts = {
        "changelog": "* quay_berth.east: Error handling is better\n* Fix `Error: Plugin did not respond` on update\n",
        "code": 'want := "Error: Plugin did not respond"\nt.Fatal("panic: boom")\nt.Fatal("panic: bang")\n',
        "table": "╭──────╮\n│ Error: No such option │\n╰──────╯\n",
        "python": "We are using Terraform 1.5.7 elsewhere.\n$ python big.py\nKilled\n",
        "node": "$ npm run build\nError: Cannot find module\nError: Process completed with exit code 137.\n",
        "packer": "1 error(s) occurred:\n\n* amazon-ebs.ubuntu: Error launching source instance: no capacity\n",
        "vault": "[DEBUG] plugin: starting plugin: path=/p/kv\n* Unrecognized remote plugin message:\n",
    }
    store = stored(tmp_path, texts | {"real": "Error: Plugin did not respond\n"})
    assert ask(store, "select parse_filename(path) from sources where status = 'ingested'") == [("real",)]


def test_names_are_units_where_they_take_turns(tmp_path):
    def lines(name):
        return [f"[{name}] acme_widget.{name}: {words}\n" for words in ("Creating...", "Creation complete after 2s")]

    turns = [line for pair in zip(lines("net"), lines("app"), strict=True) for line in pair]
    store = stored(tmp_path, {"turns": "".join(turns), "steps": "".join(lines("net") + lines("app"))})
    query = "select parse_filename(path), unit, resources from run_overview order by all"
    assert ask(store, query) == [("steps", None, 2), ("turns", "app", 1), ("turns", "net", 1)]
