"""`etl compare`, `run_trends` and the gate."""

import json
import os
import random
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from support import ROOT, SAMPLES, ask, log_text, said, stored, write_logs

import pipeline

NODE = "*terraform.NodePlannableResourceInstance"


def night(day, *, slow=None, lock_ms=0, noise=0.06, workspace="prod", command="plan", fails=False):
    """A run of 40 resources of about 400 ms, one after another. `slow` gives others a time of their own."""
    chance, now, lines = random.Random(f"{day} {workspace} {command}"), datetime(2025, 3, 1, 2) + timedelta(day), []

    def log(message, after_ms=1, level="TRACE"):
        nonlocal now
        now += timedelta(milliseconds=after_ms * chance.lognormvariate(0, noise))
        lines.append(f"{now.isoformat(timespec='milliseconds')}Z [{level}] {message}\n")

    log("Terraform version: 1.9.8")
    log(f'CLI args: []string{{"terraform", "{command}"}}')
    log(f'backend/local: requesting state lock for workspace "{workspace}"', 900)
    log(f'backend/local: reading remote state for workspace "{workspace}"', lock_ms)
    log("backend/local: populating backendrun.LocalRun for current working directory", 20)
    log("Starting graph walk: walkPlan", 200)
    for number in range(40):
        name = f"acme_disk.d{number}"
        log(f'vertex "{name}": starting visit ({NODE})')
        log(f"readResourceInstanceState: reading state for {name}")
        if fails and number == 3:
            log(f'vertex "{name}" error: quota exceeded', 3000, "ERROR")
            log(f'vertex "{name}": visit complete, with errors')
            break
        log(f'vertex "{name}": visit complete', (slow or {}).get(number, 400))
    log("backend/local: plan operation completed", 30, "INFO")
    return "".join(lines)


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Twelve nights, of which one failed and one was slow, among runs of another command. Gives the store and ids."""
    logs = {f"{day}.log": night(day) for day in range(12)}
    logs |= {"4.log": night(4, fails=True), "6.log": night(6, lock_ms=60_000), "11.log": night(11, slow={7: 9000})}
    logs |= {f"apply-{day}.log": night(day, command="apply", slow={1: 50_000}) for day in range(5)}
    store = stored(tmp_path_factory.mktemp("series"), logs)
    return store, dict(ask(store, "select parse_filename(path, true), run_id from run_overview"))


def files(folder, **logs):
    return [write_logs(folder, {f"{name}.log": text}) / f"{name}.log" for name, text in logs.items()]


def recordings(folder, *names):
    return files(folder, **{name: log_text(f"{name}.log") for name in names})


def test_compare_ranks_what_got_slower(tmp_path):
    text = said("compare", *recordings(tmp_path, "1.9.8-before", "1.9.8-after"))
    assert "What changed most is the apply phase, from 4.1 s to 6.1 s." in text.splitlines()[2]
    assert text.partition("By phase\n")[2].split()[:2] == ["apply", "4.1"]
    slowest = text.partition("By resource (work)\n")[2].splitlines()[0]
    assert " ".join(slowest.split()) == "apply time_sleep.db 1.0 s -> 4.0 s 3.0 s slower"


def test_a_long_resource_that_only_one_run_has_heads_the_table(tmp_path):
    later = night(1, slow={7: 9000}).replace("acme_disk.d7", "acme_disk.new")
    first_row = (
        said("compare", *files(tmp_path, a=night(0), b=later)).partition("By resource (work)\n")[2].split("\n")[0]
    )
    assert first_row.split()[:4] == ["plan", "acme_disk.new", "none", "->"] and first_row.endswith("only after")


def test_compare_lists_versions_and_calls_nothing_real_within_a_second(tmp_path):
    text = said("compare", *recordings(tmp_path, "0.12.31-before", "1.9.8-before"))
    assert "terraform 0.12.31  ->  terraform 1.9.8" in text
    resources = text.partition("By resource type")[2]
    assert "no real difference" in resources and "slower" not in resources and "faster" not in resources


def test_a_visit_that_failed_is_named_and_is_no_slowdown(tmp_path):
    text = said("compare", *files(tmp_path, good=night(0, noise=0), bad=night(1, noise=0, fails=True)))
    assert "The second run failed" in text and "left out below: acme_disk.d3 after at least 3.0 s" in text
    assert "slower" not in text


def test_one_real_slowdown_fails_the_gate_and_comes_with_no_rows_of_noise(etl, series):
    store, ids = series
    done = etl("compare", "latest", "--fail-over", "25%", "--format", "json", store=store, check=False)
    found = json.loads(done.stdout)
    assert (done.returncode, found["after"]["run_id"]) == (3, ids["11"])
    assert [one["name"] for one in found["resources"]["changed"]] == ["plan acme_disk.d7"]
    assert [one["name"] for one in found["phases"]["changed"]] == ["plan"]
    assert set(found["series"]["run_ids"]) == {ids[str(day)] for day in range(11) if day != 4}
    assert found == pipeline.compare(ids["11"], store=store, fail_over="25%")
    assert "within --fail-over 80%" in etl("compare", "latest", "--fail-over", "80%", store=store).stdout


def test_run_trends_gives_what_compare_does_and_flags_only_the_slow_nights(series):
    store, ids = series
    assert set(ask(store, "select run_id from run_trends where is_slower")) == {(ids["6"],), (ids["11"],)}
    for name in ("3", "11", "apply-4"):
        found = pipeline.compare(ids[name], store=store)
        query = "select earlier_runs, median_ms, is_slower from run_trends where run_id = ?"
        total = found["total"]
        assert ask(store, query, ids[name]) == [(len(found["series"]["run_ids"]), total["before_ms"], total["is_real"])]


def test_a_file_is_set_against_the_stored_series(series, tmp_path):
    (tonight,) = files(tmp_path, tonight=night(12, lock_ms=30_000))
    assert pipeline.compare(tonight, store=series[0], fail_over="25%")["gate"]["is_over"]


def test_an_excerpt_is_no_part_of_a_series_and_is_not_called_faster(etl, tmp_path):
    def excerpt(day):
        return "".join(night(day).splitlines(keepends=True)[-7:])

    logs = {f"{day}.log": excerpt(day) for day in range(5)}
    store = stored(tmp_path, logs | {"whole.log": night(5).replace('"plan"}', '"-help"}')})
    assert ask(store, "select max(earlier_runs), bool_or(is_slower) from run_trends") == [(0, None)]
    text = said("compare", *files(tmp_path / "two", a=night(0), b=excerpt(1)))
    assert "The second run took at least " in text and "the two cannot be compared" in text


def test_too_little_history_says_so_and_passes(etl, series):
    store, ids = series
    text = etl("compare", ids["2"], "--fail-over", "0%", store=store).stdout
    assert "too little history" in text and "has 2 earlier runs, and 3 are needed" in text


@pytest.mark.parametrize(
    ("history", "tonight", "is_slower"),
    [
        ([10, 21, 10.4, 19, 9.8, 10.1, 20, 10.2], 20.5, False),  # Two kinds of runner.
        ([10, 21, 10.4, 19, 9.8, 10.1, 20, 10.2], 35, True),
        ([10, 14, 8, 12, 7, 13], 15, False),
        ([10, 10.2, 900, 9.9, 10.1], 14, True),  # One bad night does not blind the gate.
        ([10, 10.2, 9.9, 10.1, 9.8, 20, 20.1], 20, True),  # Nor do the first nights of a slowdown.
    ],
)
def test_the_spread_tells_a_slowdown_from_noise(empty_store, history, tonight, is_slower):
    query = "select $1 - list_median(times) > internal.spread(times) from (select $2::double[] as times)"
    assert ask(empty_store, query, tonight, history) == [(is_slower,)]


def test_of_files_with_several_runs_those_of_one_command_are_compared(etl, tmp_path):
    monday = night(0, slow={0: 9000}) + night(1, command="apply")
    tuesday = night(2) + night(3, command="apply", slow={0: 9000})
    done = etl("compare", *files(tmp_path, monday=monday, tuesday=tuesday), "--format", "json")
    assert [json.loads(done.stdout)[side]["command"] for side in ("before", "after")] == ["apply", "apply"]
    assert done.stderr.count("holds 2 runs") == 2


def test_a_gate_that_cannot_judge_says_why(etl, tmp_path):
    crash = SAMPLES / "terraform-1.5.7-core-panic.log"
    (timed,) = files(tmp_path, timed=night(0))
    untimed = write_logs(tmp_path, {"console.txt": log_text("1.9.8-panic-console.txt")}) / "console.txt"
    done = etl("compare", timed, untimed, "--fail-over", "25%", check=False)
    assert done.returncode == 1 and "has no length" in done.stderr
    done = etl("compare", timed, crash, "--fail-over", "0.25", check=False)
    assert done.returncode == 2 and "such as 25%" in done.stderr


def test_markdown_has_tables_in_which_a_logs_text_stays_text(tmp_path):
    name = 'acme_disk.d7[\\"a|<b>@c\\"]'
    logs = {"old": night(0, noise=0), "new": night(1, noise=0, slow={7: 9000})}
    logs = {key: text.replace('acme_disk.d7"', f'{name}"') for key, text in logs.items()}
    text = said("compare", *files(tmp_path, **logs), "--format", "markdown")
    assert '| `plan acme_disk.d7["a\\|<b>@c"]` | 401 ms | -> | 9.0 s | 8.6 s | slower |' in text


def test_a_series_has_one_workspace_and_the_labels_that_are_named(etl, tmp_path):
    store = tmp_path / "store"
    for stack, slow in (("net", {}), ("db", {0: 40_000})):
        logs = {f"{day}.log": night(day + 0.5 * bool(slow), slow=slow) for day in range(4)}
        logs["dev.log"] = night(1, workspace="dev", slow=slow)
        pipeline.ingest(write_logs(tmp_path / stack, logs), store=store, labels={"stack": stack})
    tonight = write_logs(tmp_path, {"tonight.log": night(5, slow={0: 20_000})}) / "tonight.log"
    pipeline.ingest(tonight, store=store, labels={"stack": "net", "commit": "4f2a"})

    assert "add --same stack" in etl("compare", "latest", "--fail-over", "25%", store=store).stdout
    done = etl("compare", tonight, "--same", "stack", "--fail-over", "25%", store=store, check=False)
    assert done.returncode == 3 and "series plan workspace=prod stack=net" in done.stdout
    assert "in 4 earlier runs" in done.stdout and "--same" not in done.stdout
    query = "select series, earlier_runs, is_slower from run_trends_by(['stack']) limit 1"
    assert ask(store, query) == [("plan workspace=prod stack=net", 4, True)]
    done = etl("compare", "latest", "--same", "stak", store=store, check=False)
    assert done.returncode == 1 and "has no label 'stak'. It has commit, stack" in done.stderr


def test_the_nightly_script_carries_the_logs_from_job_to_job_and_fails_a_slow_night(tmp_path):
    terraform = write_logs(tmp_path / "bin", {"terraform": '#!/bin/sh\ncat "$NIGHT" >>"$TF_LOG_PATH"\n'}) / "terraform"
    terraform.chmod(0o755)
    path = os.pathsep.join([str(terraform.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {"PATH": path, "NIGHT": tmp_path / "tonight.log", "GITHUB_STEP_SUMMARY": tmp_path / "summary.md"}

    def job(log):
        write_logs(tmp_path, {"tonight.log": log})
        command = ["sh", ROOT / "docs/examples/nightly.sh", "net", tmp_path / "history"]
        return subprocess.run(command, env=env, capture_output=True, timeout=180).returncode

    assert job(night(0) + night(1) + night(2)) == 0
    assert job(night(3, lock_ms=20_000)) == 3
    first, second = env["GITHUB_STEP_SUMMARY"].read_text().split("\n### ")
    assert "too little history" in first and "What changed most is the wait for the state lock" in second
