"""The notebooks, their controls, and `etl dashboard`."""

import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import date
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import nbformat
import psutil
import pytest
from browser import MARKUP, needs_browser, run_all_cells, visiting, wait_for_charts
from nbclient import NotebookClient
from playwright.sync_api import expect
from support import ROOT, log_text, stored

import pipeline
from pipeline import charts

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
WIDGET_STATE = "application/vnd.jupyter.widget-state+json"


def parts(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from parts(child)


def control(board, description):
    return next(part for part in parts(board) if getattr(part, "description", None) == description)


def shown(board):
    return "".join(getattr(part, "html", "") for part in parts(board))


@pytest.fixture(scope="module")
def db(sample_store):
    with pipeline.connect(sample_store) as connection:
        yield connection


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
    return tables, "".join(widget.state.get("html", "") for widget in widgets)


def test_every_notebook_runs_on_the_samples(sample_store, tmp_path):
    answers, boards = executed(sample_store, tmp_path)
    for title in ("Top crash signatures", "Work per resource type: apply walks", "Timeline of the apply walk"):
        assert title in boards
    assert len(answers) > 10
    # No sample hangs, so one recipe finds nothing.
    assert ["No rows match" in html for html in answers if "<table" not in html and "<svg" not in html] == [True]


def test_every_notebook_runs_on_an_empty_store(empty_store, tmp_path):
    answers, boards = executed(empty_store, tmp_path)
    assert "holds no runs" in boards
    assert "data-spec" not in boards
    assert all("holds no runs" in html or "no resource visits" in html for html in answers)


def test_notebooks_are_committed_without_outputs():
    assert len(NOTEBOOKS) == 4
    for path in NOTEBOOKS:
        book = nbformat.read(path, as_version=4)
        nbformat.validate(book)
        assert not any(cell.get("outputs") or cell.get("execution_count") for cell in book.cells)


def test_crash_filters_and_the_choice_of_a_signature(db):
    board = charts.crash_dashboard(db)
    assert "random_string.proxy" in shown(board)
    control(board, "Signature").label = next(
        name for name, _ in control(board, "Signature").options if "CreateID" in name
    )
    assert "random_id.suffix" in shown(board)
    assert "random_string.proxy" not in shown(board)

    control(board, "Version").label = "terraform 0.12.31"
    assert "1 of 8 runs" in shown(board)
    control(board, "Tool").label = "opentofu"
    assert [name for name, _ in control(board, "Version").options] == ["all", "opentofu 1.11.5"]
    assert "decodeRequiredProvidersBlock" in shown(board)
    assert "makeslice" not in shown(board)


@pytest.mark.parametrize("dashboard", [charts.crash_dashboard, charts.latency_dashboard, charts.run_dashboard])
def test_filters_that_leave_nothing_give_a_note_and_can_be_undone(db, dashboard):
    board = dashboard(db)
    before = shown(board)
    control(board, "To").value = date(2001, 1, 1)
    assert "No run matches until 2001-01-01" in shown(board)
    assert "data-spec" not in shown(board)
    assert "<table" not in shown(board)
    control(board, "To").value = None
    assert shown(board) == before


def test_latency_follows_the_walk_and_the_provider(db):
    board = charts.latency_dashboard(db)
    control(board, "Walk").label = "plan"
    control(board, "Provider").label = "time"
    assert "time_sleep across provider versions: plan walks" in shown(board)
    assert "apply walks" not in shown(board)
    assert "random_" not in shown(board)


def test_a_run_opens_at_its_crash_and_others_can_be_found(db):
    (run_id,) = db.execute("select run_id from runs where version = '0.13.7'").fetchone()
    board = charts.run_dashboard(db, run_id[:6])
    assert "time: killed" in shown(board)
    assert control(board, "Line").value == charts.run_crashes(db, run_id).rows[0]["line_no"]

    control(board, "Find run").value = "slow-apply"
    control(board, "Line").value = 1
    assert "Terraform version: 1.15.5" in shown(board)
    assert "time: killed" not in shown(board)
    control(board, "Find vertex").value = "nonesuch"
    assert "No vertex has “nonesuch”" in shown(board)
    control(board, "Find run").value = "nonesuch"
    assert "None of these runs matches" in shown(board)


def test_an_error_takes_the_old_charts_down(sample_store):
    db = pipeline.connect(sample_store)
    board = charts.latency_dashboard(db)
    db.close()
    with pytest.raises(Exception, match="closed"):
        control(board, "Provider").label = "time"
    assert "could not be drawn" in shown(board)
    assert "data-spec" not in shown(board)


@contextmanager
def serving(store, home):
    """Starts `etl dashboard` in `home`, and yields its process and address."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("etl"), "dashboard", "--no-browser", f"--port={port}", f"--store={store}"]
    env = os.environ | {"JUPYTER_CONFIG_DIR": str(home / "config"), "JUPYTER_DATA_DIR": str(home / "data")}
    with (
        (home / "stderr.txt").open("w") as stderr,
        subprocess.Popen(command, cwd=home, env=env, stdout=subprocess.PIPE, stderr=stderr, text=True) as server,
    ):
        try:
            yield server, server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0, (home / "stderr.txt").read_text()


def status(address, path):
    connection = HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path)
    return connection.getresponse().status


def test_the_server_is_on_loopback_behind_a_token_whatever_the_users_settings(sample_store, tmp_path):
    (tmp_path / "config").mkdir()
    settings = {"ServerApp": {"ip": "127.0.0.2"}, "IdentityProvider": {"token": ""}}
    (tmp_path / "config" / "jupyter_server_config.json").write_text(json.dumps(settings))
    with serving(sample_store, tmp_path) as (server, address):
        listening = [one.laddr.ip for one in psutil.Process(server.pid).net_connections() if one.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        assert status(address, "/api/contents") == 403
        assert status(address, f"/api/contents/1-crashes.ipynb?{urlsplit(address).query}") == 200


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


@needs_browser
def test_jupyterlab_draws_offline_follows_clicks_and_keeps_markup_as_text(tmp_path):
    log = log_text("terraform-1.15.5-provider-panic.log").replace("runtime error: makeslice: len out of range", MARKUP)
    store = stored(tmp_path, {"markup.log": log, "core.log": log_text("opentofu-1.11.5-core-panic.log")})
    book = nbformat.read(NOTEBOOKS[0], as_version=4)
    book.cells.append(nbformat.v4.new_code_cell('charts.query(db, "select message as typed from panics")'))
    (tmp_path / "dashboards").mkdir()
    nbformat.write(book, tmp_path / "dashboards" / NOTEBOOKS[0].name)
    with serving(store, tmp_path) as (_, address), visiting(address, height=2000) as visit:
        page = visit.page
        run_all_cells(page)
        wait_for_charts(page)
        page.locator("svg text", has_text="idResource.Create").click()
        expect(page.locator(".caption", has_text="Innermost call")).to_contain_text(MARKUP, timeout=60_000)
        assert MARKUP in page.locator("table", has_text="typed").locator("td").all_text_contents()
        assert page.locator(".etl img, .etl b, .etl mjx-container").count() == 0
        page.get_by_label("Tool", exact=True).select_option("opentofu")
        page.get_by_text("1 of 2 runs (tool opentofu)").first.wait_for()
        wait_for_charts(page)
        assert page.locator("svg text", has_text="idResource.Create").count() == 0
    assert visit.outside_requests == []
