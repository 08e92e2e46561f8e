"""A built wheel works away from the checkout."""

import json
import os
import subprocess
import sys

import pytest
from support import ROOT, SAMPLES


@pytest.mark.wheel
def test_the_installed_wheel_ingests_and_answers(tmp_path):
    site = tmp_path / "site"

    def run(*command, **env):
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | env, capture_output=True, encoding="utf-8", timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def installed(*command):
        return run(sys.executable, *command, PYTHONPATH=str(site))

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", site, wheel)

    where = "import pipeline.settings as r; print(r.__file__, r.SQL, r.NOTEBOOKS, r.SIGNATURE_RULES, sep='\\n')"
    assert [path.startswith(f"{site}/") for path in installed("-c", where).splitlines()] == [True] * 4
    for folder, pattern in (("sql", "*.sql"), ("notebooks", "*.ipynb")):
        shipped, ours = (
            {path.relative_to(root) for path in (root / folder).rglob(pattern) if "checkpoint" not in path.name}
            for root in (site / "pipeline", ROOT)
        )
        assert shipped == ours != set()

    etl = site / "bin" / "etl"
    assert "1 stored" in installed(etl, "ingest", SAMPLES / "terraform-0.12.31-provider-panic.log")
    assert json.loads(installed(etl, "sql", "eval_before_eof", "--format", "json"))[0]["eval_node"] == "EvalApply"
