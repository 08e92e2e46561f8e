import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import SAMPLES

import pipeline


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
    """Runs the installed command."""

    def run(*args, store=None, check=True, env=None, **options):
        command = [Path(sys.executable).with_name("etl"), *map(str, args), *(["--store", store] if store else [])]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ETL_")}
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", env=inherited | (env or {}), timeout=180, **options
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def sample_store(tmp_path_factory):
    store = tmp_path_factory.mktemp("samples") / "store"
    pipeline.ingest([SAMPLES], store=store)
    return store


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    (folder / "notes.txt").write_text("Nothing to see.\n")
    pipeline.ingest([folder / "notes.txt"], store=folder / "store")
    return folder / "store"
