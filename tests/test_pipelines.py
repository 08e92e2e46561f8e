"""Recording scripts and Terragrunt, kept logs, the gate on a whole recording, and a history's retention."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import ask, log_text, said, stored, write_logs
from test_compare import night
from typer.testing import CliRunner

import pipeline
from pipeline.cli import app
from pipeline.recording.notes import CONSOLE_LEFT_OUT
from pipeline.recording.private_folder import Logs
from pipeline.recording.script_console import ScriptConsole, list_printed

ETL = Path(sys.executable).with_name("etl")
STAND_IN = Path(__file__).with_name("terraform_stand_in.py")
RUNS = "select unit, command, outcome, exit_code from runs order by all"


class Job:
    """A checkout with three units, and a `terraform` on its PATH."""

    def __init__(self, folder):
        self.store, self.log, self.temporary = folder / "store", folder / "logs" / "run.log", folder / "tmp"
        self.live = folder / "checkout" / "live"
        for path in (self.temporary, self.live.with_name(".git"), *(self.live / unit for unit in ("db", "vpc", "web"))):
            path.mkdir(parents=True)
        self.terraform = (
            write_logs(folder / "bin", {"terraform": f'#!/bin/sh\nexec "{sys.executable}" -S "{STAND_IN}" "$@"\n'})
            / "terraform"
        )
        self.terraform.chmod(0o755)
        self.env = {"PATH": f"{self.terraform.parent}:{os.defpath}", "TMPDIR": str(self.temporary)}

    def start(self, *command, flags=()):
        return subprocess.Popen(
            [ETL, "record", "--store", self.store, *flags, "--", *command],
            cwd=self.live,
            env=self.env,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def run(self, *command, flags=()):
        process = self.start(*command, flags=flags)
        return (*process.communicate(timeout=120), process.returncode)


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_units_that_run_side_by_side_are_a_run_each_and_the_kept_log_tells_the_same(job, tmp_path):
    script = """
        (cd db && terraform apply meet=3 | sed 's/^/12:00:00.000 STDOUT [db] terraform: /') &
        (cd vpc && terraform apply meet=3 call=terraform) &
        (cd web && terraform apply meet=3 fail) &
        wait; terraform plan -detailed-exitcode; echo "code $?"; test "$(terraform output)" = 'correct horse battery'"""
    job.env |= {"GITHUB_ACTOR": "ada", "GITHUB_SHA": "9f2c" * 10, "CI_JOB_URL": "https://ci.example/jobs/7"}
    stdout, stderr, code = job.run("sh", "-c", script, flags=["--keep-log", job.log, "--label", "user=grace"])
    assert (code, "code 2" in stdout) == (0, True)
    assert ask(job.store, RUNS) == [
        ("db", "apply", "success", 0),
        ("vpc", "apply", "success", 0),
        ("vpc", "output", "success", 0),
        ("web", "apply", "error", 1),
        (None, "output", "success", 0),
        (None, "plan", "success", 2),
    ]
    changes = "select unit, address, result from changes join runs using (run_id) where command = 'apply' order by all"
    assert ask(job.store, changes) == [
        ("db", "acme_app.db", "applied"),
        ("vpc", "acme_app.vpc", "applied"),
        ("web", "acme_app.web", "failed"),
    ]
    assert ask(job.store, "select summary, detail from errors") == [("quota exceeded", "Ask for more.")]
    footer = [line for line in stderr.splitlines() if line.startswith("etl: Stored run")]
    assert len(footer) == 4 and "web: apply failed, main.tf:5 acme_app.web: quota exceeded" in footer[0]
    assert dict(ask(job.store, "select key, value from labels")) == {
        "folder": "live",
        "user": "grace",
        "commit": "9f2c" * 10,
        "job_url": "https://ci.example/jobs/7",
    }
    assert "hunter2" not in job.log.read_text() and "correct horse" not in job.log.read_text()
    assert list(job.temporary.iterdir()) == []

    pipeline.ingest(job.log, store=tmp_path / "elsewhere")
    for table in ("runs", "labels", "sources"):
        assert ask(tmp_path / "elsewhere", f"from {table} order by all") == ask(job.store, f"from {table} order by all")
    assert said("show", "latest", "--store", job.store).startswith("Apply failed")


def test_a_terraform_that_goes_past_path_is_stored_and_a_calls_data_never_is(job):
    container = f"env -u TF_LOG_PATH {job.terraform}"
    script = f"""
        terraform plan | sed 's/^/[live] /'; terraform output | tr a-z A-Z; terraform show >shown; cat shown shown
        cd web; {container} apply fail
        cd ../vpc; terraform plan >/dev/null; {job.terraform} plan; sleep 0.1; terraform state pull
        cd ../db; terraform output -raw; {container} apply"""
    stdout, stderr, _ = job.run("sh", "-c", script)
    assert stdout.lower().count("correct horse battery") == 5
    assert ask(job.store, "select count(*) from lines where text ilike '%horse%'") == [(0,)]
    assert ask(job.store, "select unit, command, outcome, to_add, added from runs where unit is null order by all") == [
        (None, "apply", "error", None, 0),
        (None, "apply", "success", None, 1),
        (None, "output", "success", None, None),
        (None, "plan", "success", 1, None),
        (None, "plan", "success", 1, None),
        (None, "show", "success", None, None),
    ]
    assert ask(job.store, "select address, summary, detail from errors") == [
        ("acme_app.web", "quota exceeded", "Ask for more.")
    ]
    assert "etl: Terraform's runs are stored. The rest of sh's output is not, as it may hold secrets." in stderr


@pytest.mark.parametrize(
    ("printed", "console", "stored_from"),
    [
        ("a.b: Creating...\n", "\x1b[1m[db] tofu: a.b: Creating...\x1b[0m\nmore\n", None),
        ("a.b: Creating...\n", '{"msg":"\\u001b[1ma.b: Creating...\\u001b[0m"}\n', None),
        ("a.b: Creating...\n", "a.b: Creating...\nown\na.b: Creating...\nmore\n", "\na.b: Creating...\nmore\n"),
        ("╷\n│ Error: No quota\n╵\n", "╷\n│ Error: No quota\n╵\n" * 3, None),
        ("╷\n│ Error: No quota\n╵\n", "own\n╷\n│ Error: No luck\n╵\n", "╷\n│ Error: No luck\n╵\n"),
        ("", "deploying\nError: bad password hunter2\n", None),
    ],
)
def test_a_scripts_console_is_stored_again_only_from_work_that_no_call_printed(tmp_path, printed, console, stored_from):
    logs = Logs(tmp_path)
    logs.of_command.touch()
    script = ScriptConsole(logs)
    assert script.lines_to_store(b"before any call\n") == b"before any call\n"
    logs.new_call(1).touch()
    list_printed(logs, printed.encode(), is_withheld=False)
    assert script.lines_to_store(console.encode()) == CONSOLE_LEFT_OUT + (stored_from or "").encode()


def test_a_call_that_its_script_kills_dies_and_leaves_its_resource_in_flight(job):
    script = "cd db; terraform apply hang & while [ ! -s at-work ]; do sleep 0.05; done; sleep 0.5; kill -9 $!; wait $!"
    assert job.run("sh", "-c", script, flags=["--quiet"])[1].count("etl:") == 0
    assert ask(job.store, RUNS) == [("db", "apply", "crash", 137)]
    assert ask(job.store, "select address from in_flight_at_crash") == [("acme_app.db",)]
    assert ask(job.store, "select duration_ms >= 500 from run_overview") == [(True,)]
    assert "From: <etl record: sh, " in said("show", "latest", "--store", job.store)


def test_the_kept_log_says_what_a_run_waits_for_and_outlives_a_killed_job(job):
    process = job.start("terraform", "apply", "hang", flags=["--keep-log", job.log])
    until(lambda: job.log.exists() and "still running" in job.log.read_text().partition("password=")[2])
    assert "the run is waiting for acme_app.live" in said("profile", job.log)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    until(lambda: not list(job.temporary.iterdir()))
    pipeline.ingest(job.log, store=job.store)
    assert ask(job.store, "select address, open_ms >= 1000 from unfinished_vertices") == [("acme_app.live", True)]
    assert "password=[masked]" in job.log.read_text()


def test_a_signal_that_ends_a_script_still_leaves_its_calls_ending(job):
    process = job.start("sh", "-c", "cd db; terraform apply hang; echo never", flags=["--quiet"])
    until((job.live / "db" / "at-work").exists)
    os.killpg(process.pid, signal.SIGTERM)
    assert (process.communicate()[1], process.returncode) == ("", -signal.SIGTERM)
    assert ask(job.store, RUNS) == [("db", "apply", "interrupted", 143)]


def test_an_invocation_keeps_its_own_ending_whatever_is_called_within_it_or_after_it(job):
    """A provisioner calls the tool by its path. An error that has no box is followed by the next call's console."""
    script = f"terraform apply call={job.terraform}; terraform apply fail; terraform plan"
    job.run("sh", "-c", script, flags=["--quiet"])
    assert ask(job.store, RUNS) == [
        (None, "apply", "error", 1),
        (None, "apply", "success", 0),
        (None, "plan", "success", 0),
    ]
    assert ask(job.store, "select summary, detail from errors") == [("quota exceeded", "Ask for more.")]
    assert ask(job.store, "select to_add from runs where command = 'plan'") == [(1,)]


@pytest.mark.skipif(sys.platform != "linux", reason="it takes /proc")
def test_invocations_that_cannot_be_told_apart_are_said_to_be_so_and_are_not_mixed(job, tmp_path):
    script = f"for unit in db vpc; do (cd $unit; {job.terraform} apply meet=2) & done; wait"
    assert "cannot be told apart" in job.run("sh", "-c", script, flags=["--keep-log", job.log])[1]
    assert ask(job.store, "select count(*), (select count(*) from changes) from runs") == [(1, 0)]
    assert "1 problem" in said("ingest", job.log, "--store", tmp_path / "elsewhere")
    assert ask(tmp_path / "elsewhere", "select kind from problems join runs using (run_id)") == [("interleaved_runs",)]


def test_a_wrapper_named_terraform_gives_one_run_and_a_scripts_own_log_is_written(job, tmp_path):
    """It looks along PATH for another `terraform`, as version managers do."""
    wrapper = """#!/bin/sh
        IFS=:; for d in $PATH; do [ -x "$d/terraform" -a "$d/terraform" != "$0" ] && exec "$d/terraform" "$@"; done"""
    (write_logs(tmp_path / "manager", {"terraform": wrapper}) / "terraform").chmod(0o755)
    job.env["PATH"] = f"{tmp_path / 'manager'}:{job.env['PATH']}"
    job.run("sh", "-c", "TF_LOG=INFO TF_LOG_PATH=own.log terraform apply", flags=["--quiet"])
    assert ask(job.store, RUNS) == [(None, "apply", "success", 0)]
    assert [line.split()[1] for line in (job.live / "own.log").read_text().splitlines()] == ["[INFO]"] * 2


@pytest.mark.skipif(not (shutil.which("terragrunt") and shutil.which("terraform")), reason="they are not installed")
def test_real_terragrunt(job):
    for unit, command in (("db", "sleep 1"), ("vpc", "sleep 1"), ("web", "exit 3")):
        resource = f'resource "terraform_data" "{unit}" {{\n provisioner "local-exec" {{ command = "{command}" }}\n}}\n'
        write_logs(job.live / unit, {"main.tf": resource, "terragrunt.hcl": ""})
    job.env |= {"PATH": os.environ["PATH"], "CHECKPOINT_DISABLE": "1", "HOME": str(job.live.parent)}
    job.run("terragrunt", "run", "--all", "--non-interactive", "--tf-path", shutil.which("terraform"), "apply")
    assert ask(
        job.store, "select unit, address, result, exit_code from changes join runs using (run_id) order by 1"
    ) == [
        ("db", "terraform_data.db", "applied", 0),
        ("vpc", "terraform_data.vpc", "applied", 0),
        ("web", "terraform_data.web", "failed", 1),
    ]


def test_a_kept_log_that_cannot_be_written_is_refused_before_the_command_runs(tmp_path):
    done = subprocess.run([ETL, "record", "--keep-log", tmp_path, "--", "touch", tmp_path / "ran"], capture_output=True)
    assert (done.returncode, b"not a regular file" in done.stderr, (tmp_path / "ran").exists()) == (2, True, False)


def kept_log(day, user="ada", **units):
    """A recording of each unit's plan, given by `night`'s arguments, and then of a `show`."""

    def note(text, at=f"{datetime(2025, 3, 1, 2) + timedelta(day):%FT%T}.000Z"):
        return f"{at} [INFO]  etl record: {text}\n"

    text = note("began") + note(f"label user={user}") + note("label folder=live")
    for unit, options in {**units, "": {"command": "show"}}.items():
        log = night(day + 0.01 * (not unit), **options)
        text += note(f"started the tool terraform in {unit or 'db'}", log[:24]) + log
        text += note(f"exit code {int('fails' in options)}", log.splitlines()[-1][:24])
    return text


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    logs = {
        f"{day}.log": kept_log(day, ("ada", "grace")[day % 2], db={"lock_ms": 60_000}, vpc={}, web={})
        for day in range(5)
    }
    return stored(tmp_path_factory.mktemp("history"), logs)


def test_the_gate_judges_each_unit_against_its_own_series_and_says_first_what_failed(history, tmp_path):
    store = shutil.copytree(history, tmp_path / "store", symlinks=True)
    tonight = kept_log(5, db={"lock_ms": 60_000}, vpc={"lock_ms": 20_000}, web={"fails": True})
    log = write_logs(tmp_path, {"tonight.log": tonight}) / "tonight.log"
    of_file = pipeline.compare(log, store=store, same="folder", fail_over="25%")
    verdicts = [(one["after"]["unit"], one["gate"]["is_over"]) for one in of_file["recording"]]
    assert verdicts == [("db", False), ("vpc", True), ("web", False)]
    assert (of_file["after"]["unit"], of_file["gate"]["is_over"]) == ("vpc", True)

    pipeline.ingest(log, store=store)
    done = CliRunner().invoke(app, ["compare", "latest", "--fail-over", "25%", "--store", str(store)])
    lines = done.stdout.splitlines()
    assert (done.exit_code, lines[0]) == (3, "3 runs of one recording: 1 did not succeed, 1 too slow")
    assert lines[2].strip() == "plan of prod in web failed." and "mixes" not in done.stdout


def test_a_kept_log_that_was_ingested_under_way_is_replaced_by_its_later_state(tmp_path):
    whole = kept_log(0, db={}, vpc={})
    first, second = whole.index("exit code"), whole.index("started the tool terraform in vpc")
    under_way = whole[: whole.rindex("\n", 0, first - 2000) + 1] + whole[whole.rindex("\n", 0, second) + 1 :]
    pipeline.ingest(
        write_logs(tmp_path / "logs", {"run.log": under_way}), store=tmp_path / "store", labels={"user": "bot"}
    )
    store = stored(tmp_path, {"run.log": whole})
    assert (
        ask(store, "select exit_code, run_labels from runs join run_overview using (run_id)")
        == [(0, "folder=live, user=bot")] * 3
    )


def test_a_ci_steps_exit_code_is_the_runs_only_where_it_plainly_is(tmp_path):
    start = "$ terraform apply\nacme_app.a: Creating...\n"
    failed = f"{start}╷\n│ Error: quota exceeded\n│ \n│   with acme_app.a,\n╵\n"
    told = "##[error]Process completed with exit code {}.\n".format
    logs = {
        "failed": failed + told(1),
        "gitlab": failed + "Cleaning up project directory\nERROR: Job failed: exit code 1\n",
        "killed": start + told(137),
        "later step": failed + "##[group]Run npm test\n" + told(7),
        "succeeded": f"{start}Apply complete! Resources: 1 added, 0 changed, 0 destroyed.\n" + told(1),
        "changes": "$ terraform plan -detailed-exitcode\nPlan: 1 to add, 0 to change, 0 to destroy.\n" + told(2),
    }
    found = ask(
        stored(tmp_path, logs), "select parse_filename(path), exit_code from runs join sources using (source_id)"
    )
    assert dict(found) == {"failed": 1, "gitlab": 1, "killed": 137, "later step": None, "succeeded": None, "changes": 2}


def test_forgetting_by_age_spares_the_recent_the_undated_the_marked_and_issues(tmp_path):
    today = (datetime.now(UTC) - datetime(2025, 3, 1, tzinfo=UTC)).days
    issue = {"number": 1, "title": "Slow", "url": "https://github.com/acme/x/issues/1", "body": night(2)}
    logs = {
        "old.log": night(0),
        "partly.log": night(1) + night(today - 2),
        "undated.txt": log_text("1.9.8-panic-console.txt"),
        "marked.log": log_text("terraform-0.12.31-provider-panic.log"),
        "issues.json": json.dumps([issue]),
    }
    store = stored(tmp_path, logs)
    ((panic_id,),) = ask(store, "select panic_id from panics join sources using (source_id) where path like '%marked%'")
    said("mark", panic_id, "--fixed-in", "1.0.0", "--store", store)
    assert "Forgot 1 log from before" in said("forget", "--older-than", "7d", "--store", store)
    left = {name for (name,) in ask(store, "select parse_filename(path) from sources")}
    assert left == {"partly.log", "undated.txt", "marked.log", "issues.json#1"}
    assert CliRunner().invoke(app, ["forget", "--older-than", "3m", "--store", str(store)]).exit_code == 2
