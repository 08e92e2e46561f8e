import fcntl
import os
import shutil

import commands
import polars as pl
import pytest
from support import CORPUS, SAMPLES

import pipeline
from pipeline.ingestion.pools import cores
from pipeline.ingestion.tuning import ALLOCATOR, collect_rarely
from pipeline.settings import DUCKDB_CONFIG

WORKER_SETTINGS = {"POLARS_MAX_THREADS": "1", **ALLOCATOR}


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a server, a browser or a signal."""
    return cores() + 1


def pytest_configure(config):
    for name in [name for name in os.environ if name.startswith("ETL_")]:  # The developer's own store, for one.
        del os.environ[name]
    os.environ["XDG_CACHE_HOME"] = str(config.rootpath / ".pytest_cache")  # Nor is their cache folder used.

    # pytest's workers do the work of `etl`'s own, so they get the same settings. The programs that they start do not.
    collect_rarely()
    if hasattr(config, "workerinput"):
        pl.thread_pool_size()  # Polars has read its settings by now.
        DUCKDB_CONFIG["threads"] = 1
        for name in WORKER_SETTINGS:
            os.environ.pop(name, None)
    elif config.getoption("numprocesses"):
        os.environ.update(WORKER_SETTINGS)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")


def pytest_addoption(parser):
    parser.addoption("--update", action="store_true", help="rewrite recorded answers and generated docs")


@pytest.fixture(scope="session")
def recorded(request):
    """Compares text with a file, or rewrites the file under --update."""

    def compare(path, text):
        if request.config.getoption("--update"):
            path.write_text(text, "utf-8")
        assert text == path.read_text("utf-8")

    return compare


@pytest.fixture(scope="session")
def etl():
    return commands.etl


@pytest.fixture(scope="session")
def shared_store(tmp_path_factory):
    """Ingests paths once for all of pytest's workers, and gives the store. A test that changes it must use a copy."""
    own = tmp_path_factory.getbasetemp()
    common = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def store_of(name, paths):
        folder = common / f"shared-{name}"
        folder.mkdir(exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "ready").exists():
                assert pipeline.ingest(paths, store=folder / "store", jobs=1).failed == []
                (folder / "ready").touch()
        return folder / "store"

    return store_of


@pytest.fixture(scope="session")
def corpus_store(shared_store):
    """Every log that the project keeps: the samples, the recorded runs and the cases."""
    return shared_store("corpus", CORPUS)


@pytest.fixture(scope="session")
def sample_store(shared_store):
    return shared_store("samples", SAMPLES)


@pytest.fixture(scope="session")
def empty_store(shared_store, tmp_path_factory):
    notes = tmp_path_factory.mktemp("empty") / "notes.txt"
    notes.write_text("Nothing to see.\n")
    return shared_store("empty", notes)


@pytest.fixture
def core_store(shared_store, tmp_path):
    """A store of the test's own that holds one log, of a panic in Terraform 1.5.7."""
    original = shared_store("core", SAMPLES / "terraform-1.5.7-core-panic.log")
    return shutil.copytree(original, tmp_path / "store", symlinks=True)


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(s3_endpoint):
    """An S3 server on loopback with the empty bucket `logs`: a client, and the environment that points at it."""
    import boto3

    keys = {"aws_access_key_id": "testing", "aws_secret_access_key": "testing"}
    client = boto3.client("s3", endpoint_url=s3_endpoint, region_name="us-east-1", **keys)
    client.create_bucket(Bucket="logs")
    env = {"AWS_ENDPOINT_URL": s3_endpoint, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    yield client, env | {name.upper(): value for name, value in keys.items()}
    for item in client.list_objects_v2(Bucket="logs").get("Contents", []):
        client.delete_object(Bucket="logs", Key=item["Key"])
