"""`./run` installs once, and one at a time. A stand-in takes the place of the environment's Python and pip."""

import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, write_logs

PYTHON = """#!/bin/sh
[ "$2" = pip ] || exit 0
echo start >>"$0.log"; sleep 0.5; echo end >>"$0.log"
"""


@pytest.fixture
def checkout(tmp_path):
    for name in ("run", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    for program in write_logs(
        tmp_path / ".venv" / "bin", {"python": PYTHON, "pip": "", "etl": "#!/bin/sh\n"}
    ).iterdir():
        program.chmod(0o755)
    return tmp_path


def installs(checkout, *commands):
    """Runs the commands at the same time. Gives the starts and ends of all installs so far."""
    env = os.environ | {"PYTHON": sys.executable}
    running = [subprocess.Popen([checkout / "run", *command.split()], env=env) for command in commands]
    assert [process.wait(60) for process in running] == [0] * len(commands)
    return (checkout / ".venv" / "bin" / "python.log").read_text().split()


def test_of_several_at_once_one_installs_and_the_others_wait(checkout):
    assert installs(checkout, "views", "views", "views") == ["start", "end"]
    assert installs(checkout, "dashboard", "ingest --cluster x") == ["start", "end"] * 3


def test_what_the_tests_installed_serves_every_command_until_the_versions_change(checkout):
    installs(checkout, "test")
    assert installs(checkout, "dashboard", "ingest --cluster x", "views") == ["start", "end"]
    (checkout / "constraints.txt").write_text("polars==9\n")
    assert installs(checkout, "dashboard") == ["start", "end"] * 2
