"""The notebooks, and `etl dashboard`."""

import hashlib
import json
import os
import re
import shutil

import nbformat
import psutil
from nbclient import NotebookClient
from serving import serving
from support import ROOT, ask, log_text, stored

import pipeline
from pipeline import charts

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"


def executed(store, folder):
    """The HTML of each cell's output, and that of the widgets. One kernel, emptied between notebooks, runs them all."""
    book = nbformat.v4.new_notebook()
    for n, path in enumerate(NOTEBOOKS):
        cells = [nbformat.v4.new_code_cell("%reset -f"), *nbformat.read(path, as_version=4).cells]
        book.cells += [nbformat.NotebookNode(cell | {"id": f"{n}-{cell.id}"}) for cell in cells]
    NotebookClient(book, kernel_name="python3", timeout=180).execute(
        env=os.environ | {"ETL_STORE": str(store)}, cwd=folder
    )
    outputs = [output for cell in book.cells for output in cell.get("outputs", ())]
    assert {output.output_type for output in outputs} == {"execute_result"}
    widgets = book.metadata.widgets[WIDGET_STATE].state.values()
    tables = [output.data["text/html"] for output in outputs if "text/html" in output.data]
    return tables, "".join(widget.state.get("value", "") for widget in widgets)


def test_every_notebook_runs_on_the_samples(sample_store, tmp_path):
    answers, boards = executed(sample_store, tmp_path)
    for title in ("Top crash signatures", "Work per resource type", "Timeline of the"):
        assert title in boards
    assert len(answers) > 10
    # Five recipes find nothing: no sample hangs, destroys, replaces, repeats a diff or uses anything deprecated.
    assert ["No rows match" in html for html in answers if "<table" not in html and "<svg" not in html] == [True] * 5


def test_every_notebook_runs_on_an_empty_store(empty_store, tmp_path):
    answers, boards = executed(empty_store, tmp_path)
    assert "holds no runs" in boards
    assert "<figure" not in boards
    assert all("holds no runs" in html or "no resource in the apply phase" in html for html in answers)


def test_notebooks_are_committed_without_outputs():
    assert len(NOTEBOOKS) == 4
    for path in NOTEBOOKS:
        book = nbformat.read(path, as_version=4)
        nbformat.validate(book)
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in book.cells)


def test_the_cookbook_keeps_backslashes_and_counts_no_core_panic_as_a_providers(tmp_path):
    recipes = [cell.source for cell in nbformat.read(NOTEBOOKS[3], as_version=4).cells if cell.source.startswith("sql")]
    assert all(recipe.startswith('sql = r"""') for recipe in recipes)
    names = ("opentofu-1.11.5-core-panic-in-walk.log", "terraform-0.11.14-provider-panic.log")
    store = stored(tmp_path, {name: log_text(name) for name in names})
    assert ask(store, "select count(*) from failed_resources where role = 'culprit'") == [(2,)]
    (sql,) = (recipe.split('"""')[1] for recipe in recipes if "role = 'culprit'" in recipe)
    assert [row[:2] for row in ask(store, sql)] == [("random_string", 1)]


def test_a_panel_that_fails_says_so_and_spares_the_others(sample_store, tmp_path):
    store = shutil.copytree(sample_store, tmp_path / "store", symlinks=True)
    for part in store.glob("current/goroutines/*.parquet"):
        part.unlink()
    with pipeline.connect(store) as db:
        page = "".join(getattr(part, "value", "") for part in charts.crash_dashboard(db).children)
    assert re.search("Top signatures.*could not be drawn.*etl rebuild", page, re.DOTALL)
    assert " runs, dated" in page


def test_the_server_is_on_loopback_behind_a_token_whatever_the_users_settings(sample_store, tmp_path):
    (tmp_path / "config").mkdir()
    settings = {"ServerApp": {"ip": "127.0.0.2"}, "IdentityProvider": {"token": ""}}
    (tmp_path / "config" / "jupyter_server_config.json").write_text(json.dumps(settings))
    with serving(sample_store, tmp_path) as server:
        listening = [one.laddr.ip for one in psutil.Process(server.pid).net_connections() if one.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        assert server.get("/api/contents", has_token=False).status == 403
        assert server.get("/api/contents/1-crashes.ipynb").status == 200
        for path in ("/etl/crashes", "/etl/snapshot", "/etl/runs?token=wrong"):
            assert server.get(path, has_token=False).getheader("Location").startswith("/login?next=")


def test_edited_copies_are_kept_and_untouched_ones_renewed(sample_store, tmp_path):
    folder = tmp_path / "dashboards"
    folder.mkdir()
    edited, untouched, unrecorded, _absent = (folder / path.name for path in NOTEBOOKS)
    older = b"what an older release copied"
    record = {copy.name: hashlib.sha256(older).hexdigest() for copy in (edited, untouched)}
    (folder / ".originals.json").write_text(json.dumps(record))
    edited.write_bytes(b"mine")
    untouched.write_bytes(older)
    unrecorded.write_bytes(b"also mine")
    with serving(sample_store, tmp_path):
        copies = [(folder / path.name).read_bytes() for path in NOTEBOOKS]
    assert copies == [b"mine", NOTEBOOKS[1].read_bytes(), b"also mine", NOTEBOOKS[3].read_bytes()]
    assert f"Kept your dashboards/{edited.name}" in (tmp_path / "stderr.txt").read_text()


def test_a_missing_store_or_a_folder_inside_it_is_refused(etl, empty_store, tmp_path):
    assert "no store" in etl("dashboard", store=tmp_path / "none", cwd=tmp_path, check=False).stderr
    assert list(tmp_path.iterdir()) == []
    assert "--folder" in etl("dashboard", "--folder", empty_store / "mine", store=empty_store, check=False).stderr
    assert not (empty_store / "mine").exists()


def test_a_plain_install_names_the_missing_extra(etl, sample_store, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['jupyterlab'] = None\n")
    done = etl("dashboard", store=sample_store, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path)}, check=False)
    assert done.returncode == 1
    assert "extra `dashboard` (missing: jupyterlab)" in done.stderr
