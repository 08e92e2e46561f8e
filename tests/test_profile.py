"""`etl profile`."""

import json
from itertools import pairwise

import pytest
from support import SAMPLES, ask, log_text, stored, write_logs

import pipeline

SLOW = SAMPLES / "terraform-1.15.5-slow-apply.log"


def files(folder, *names):
    return [write_logs(folder, {name: log_text(name)}) / name for name in names]


def test_a_queued_run_is_blamed_on_the_limit_with_what_raising_it_saves(etl, sample_store):
    ((run_id,),) = ask(sample_store, "select run_id from run_overview where path = ?", str(SLOW))
    text = etl("profile", run_id[:6], store=sample_store).stdout
    assert "held back by the parallelism limit of 1" in text
    assert "Raise -parallelism from 1 to 4: about 3.0 s less" in text
    assert len(text.splitlines()) <= 50
    query = """select max(working), max(waiting) from concurrency join walks using (walk_id, run_id)
        where run_id = ? and walk = 'apply'"""
    assert ask(sample_store, query, run_id) == [(1, 3)]


def test_a_chain_of_quick_resources_with_slots_to_spare_never_waited(tmp_path):
    names = [f"null_resource.r{number}" for number in range(30)]
    node = "*terraform.NodeApplyableResourceInstance"
    graph = "".join(f"\n  {name} - {node}\n    {before} - {node}" for before, name in pairwise(names))
    messages = [
        "Terraform version: 1.9.0",
        'CLI args: []string{"terraform", "apply"}',
        f"Completed graph transform:\n  {names[0]} - {node}{graph}",
        "Starting graph walk: walkApply",
    ]
    for name in names:
        messages += [
            f'vertex "{name}": starting visit ({node})',
            f"{name}: applying the planned Create change",
            f'vertex "{name}": visit complete',
        ]
    log = "".join(f"2025-01-01T00:00:00.{5 * n:03}Z [TRACE] {message}\n" for n, message in enumerate(messages))
    store = stored(tmp_path, {"chain.log": log})
    assert ask(store, "select held_by, path_resources from walk_bottlenecks") == [("dependencies", 30)]
    assert ask(store, "select distinct wait_ms, work_ms from resource_timings") == [(0, 10)]


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        (
            "1.9.8-modules.log",
            ["held back by its dependency chain", 'Speed up module.app["eu.green"].module.db'],
            "-parallelism",
        ),
        ("0.13.7-parallelism-2.log", ["parallelism limit of 2", "whole seconds"], ".0 s"),
        ("1.14.9-hung.log", ["Never finished", "time_sleep.stuck", "holds up 7 later steps"], "held back"),
        ("1.9.8-panic-console.txt", ["whole seconds", "TF_LOG=TRACE", "unknown"], "Critical path"),
        ("terraform-1.5.7-core-panic.log", ["no timings"], " 0 s"),
    ],
)
def test_a_file_is_profiled_without_being_stored(etl, tmp_path, name, said, unsaid):
    text = etl("profile", *files(tmp_path, name), cwd=tmp_path).stdout
    assert [phrase for phrase in said if phrase not in text] == []
    assert unsaid not in text
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_the_trace_has_waits_and_work_that_never_overlap_on_a_lane(etl, tmp_path):
    etl("profile", SLOW, "--trace", tmp_path / "trace.json")
    slices = [event for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
    long = sorted(
        (event["cat"] == "wait", round(event["dur"] / 1e6)) for event in slices if event["tid"] and event["dur"] > 5e5
    )
    assert long == [(False, 1)] * 4 + [(True, 1), (True, 2), (True, 3)]
    for one, following in pairwise(sorted(slices, key=lambda event: (event["tid"], event["ts"], event["dur"]))):
        assert one["tid"] != following["tid"] or one["ts"] + one["dur"] <= following["ts"]


def test_time_by_phase_and_module_and_rpc_latency(sample_store):
    run = "run_id = (select run_id from run_overview where path = ?)"
    phases = ask(
        sample_store, f"select phase, name, round(duration_ms / 1000) from time_by_phase where {run}", str(SLOW)
    )
    assert {("build", "apply", 0), ("walk", "apply", 4), ("plugin_starts", "time", 0)} <= set(phases)
    query = f"""select module, round(work_ms / 1000), round(wait_ms / 1000) from time_by_module
        where {run} and walk = 'apply'"""
    assert ask(sample_store, query, str(SLOW)) == [("root", 4, 6)]
    query = "select calls, round(p50_ms / 1000) from rpc_latency where (plugin, rpc) = ('time', 'ApplyResourceChange')"
    assert ask(sample_store, query) == [(7, 1)]


def test_failed_visits_are_counted_and_stay_out_of_the_latencies(sample_store):
    query = """select resource_type, resources, failed, timed, max_ms from walk_latency
        where walk = 'apply' and action = 'create' and resource_type in ('random_string', 'null_resource') order by 1"""
    assert ask(sample_store, query) == [("null_resource", 4, 0, 4, 4000), ("random_string", 5, 5, 0, None)]
    query = "select count(*) from resource_timings join runs using (run_id) where run_started_at != started_at"
    assert ask(sample_store, query) == [(0,)]


def test_a_resource_that_failed_is_marked_and_is_not_advised_on(etl, tmp_path):
    log = log_text("1.9.8-after.log").splitlines(keepends=True)
    end = max(n for n, line in enumerate(log) if 'vertex "time_sleep.db": visit complete' in line)
    failed = "".join([*log[:end], log[end].replace("visit complete", "visit complete, with errors"), *log[end + 1 :]])
    assert "Speed up time_sleep.db" in etl("profile", "-", input="".join(log)).stdout
    text = " ".join(etl("profile", "-", input=failed).stdout.split())
    assert "Speed up time_sleep.db" not in text
    assert "Failed: 1 resource time_sleep.db create after at least 4.0 s" in text and "create, failed" in text


def test_python_returns_what_the_json_holds_and_markdown_has_tables(etl, sample_store):
    assert pipeline.profile(SLOW) == json.loads(etl("profile", SLOW, "--format", "json").stdout)
    crash = SAMPLES / "terraform-1.5.7-core-panic.log"
    printed = etl("triage", crash, "--format", "json", store=sample_store).stdout
    assert pipeline.triage(crash, store=sample_store) == json.loads(printed)
    text = etl("profile", SLOW, "--format", "markdown").stdout
    assert "\nThe run took 4.7 s. Its largest part was the apply phase, 4.2 s (90%).\n" in text
    assert "| `time_sleep.canary[2]` | create | 1.0 s | 3.0 s |" in text
