"""A real Dask scheduler with two worker processes, on loopback."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from commands import etl
from distributed import Client, LocalCluster
from support import SAMPLES, ask, every_row, log_text, write_logs

from pipeline.ingestion import pools

SMALL_BATCHES = {"ETL_CHUNK_MB": "0.3"}

# Makes a worker die when it opens a file named poison.log, or the first time that it opens a sample's slow apply.
SABOTAGE = """
import os, signal, sys

def die(event, args):
    if event == "open" and isinstance(args[0], (str, os.PathLike)):
        name = os.path.basename(args[0])
        if name.endswith("slow-apply.log") and os.path.exists({trigger!r}):
            os.remove({trigger!r})
        elif name != "poison.log":
            return
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
"""


@pytest.fixture(scope="module")
def trigger(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster") / "trigger"


@pytest.fixture(scope="module")
def cluster(trigger):
    """The tests share it, since a worker that dies is replaced."""
    script = trigger.with_name("sabotage.py")
    script.write_text(SABOTAGE.format(trigger=str(trigger)))
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False, "allowed_failures": 1},
            preload=[str(script)],
            local_directory=str(trigger.with_name("dask")),
        ) as running,
        Client(running) as client,
    ):
        yield client


@pytest.mark.dask
def test_workers_read_from_s3(tmp_path, cluster, s3):
    client, env = s3
    client.put_object(Bucket="logs", Key="a.log", Body=log_text("terraform-1.5.7-core-panic.log").encode())
    cluster.wait_for_workers(2)
    cluster.run(exec, f"import os; os.environ.update({env!r})")
    etl("ingest", "s3://logs", "--cluster", cluster.scheduler.address, store=tmp_path / "store", env=env)
    assert ask(tmp_path / "store", "select path, outcome from run_overview") == [("s3://logs/a.log", "crash")]


@pytest.mark.dask
def test_workers_of_another_release_refuse_the_work_in_one_line(tmp_path, cluster):
    shift_version = "from pipeline.ingestion import batches; batches.PARSER_VERSION += {}"
    cluster.wait_for_workers(2)
    cluster.run(exec, shift_version.format(-1))
    try:
        done = etl("ingest", SAMPLES, "--cluster", cluster.scheduler.address, store=tmp_path / "store", check=False)
    finally:
        cluster.run(exec, shift_version.format(1))
    assert done.returncode == 1
    assert done.stderr == "Error: A worker runs another release of etl. Install the same one everywhere.\n"


@pytest.mark.dask
def test_a_worker_killed_mid_run_loses_and_doubles_nothing(tmp_path, cluster, trigger, sample_store):
    trigger.touch()
    etl("ingest", SAMPLES, "--cluster", cluster.scheduler.address, store=tmp_path / "store", env=SMALL_BATCHES)
    assert not trigger.exists()
    assert every_row(tmp_path / "store") == every_row(sample_store)


def assert_poison_fails_alone(tmp_path, *options, env):
    logs = {
        "a.log": log_text("terraform-1.5.7-core-panic.log"),
        "poison.log": "x",
        "z.log": log_text("terraform-0.12.31-provider-panic.log"),
    }
    done = etl("ingest", write_logs(tmp_path / "logs", logs), *options, store=tmp_path / "store", env=env, check=False)
    assert done.returncode == 1 and "poison.log: every worker that read it died" in done.stderr
    assert ask(tmp_path / "store", "select status from sources order by path") == [
        ("ingested",),
        ("failed",),
        ("ingested",),
    ]


@pytest.mark.dask
def test_a_file_that_kills_every_worker_fails_alone(tmp_path, cluster):
    assert_poison_fails_alone(tmp_path, "--cluster", cluster.scheduler.address, env=SMALL_BATCHES)


def test_so_it_does_among_local_workers(tmp_path):
    site = write_logs(tmp_path / "site", {"sitecustomize.py": SABOTAGE.format(trigger=str(tmp_path / "trigger"))})
    assert_poison_fails_alone(tmp_path, "--jobs", 2, env=SMALL_BATCHES | {"PYTHONPATH": str(site)})


@pytest.mark.dask
def test_an_unreachable_scheduler_gives_a_clear_message(tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        done = etl("ingest", SAMPLES, "--cluster", address, store=tmp_path / "store", check=False)
    assert done.returncode == 1 and done.stderr.startswith(f"Error: No Dask scheduler can be reached at {address}")
    assert not (tmp_path / "store").exists()


@pytest.mark.dask
def test_a_lost_scheduler_is_named_in_one_line(tmp_path):
    """The scheduler has no workers, so the ingest is still waiting when it is killed."""
    programs, store, file = Path(sys.executable).parent, tmp_path / "store", tmp_path / "scheduler.json"
    on_loopback = ["--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = subprocess.Popen([programs / "dask", "scheduler", *on_loopback, "--scheduler-file", file])
    try:
        with Client(scheduler_file=str(file), timeout=60) as client:
            address = client.scheduler.address
            command = [programs / "etl", "ingest", SAMPLES, "--cluster", address, "--store", store]
            ingest = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            while ingest.poll() is None and not client.run_on_scheduler(lambda dask_scheduler: [*dask_scheduler.tasks]):
                time.sleep(0.1)
    finally:
        scheduler.kill()
    said = ingest.communicate(timeout=120)[1]
    assert said == f"Error: The Dask scheduler at {address} went away. Run the command again to continue.\n"
