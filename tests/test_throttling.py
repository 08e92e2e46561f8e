"""API calls in `etl profile`, `etl compare` and the trace."""

import json
from collections import defaultdict
from datetime import datetime, timedelta

import pytest
from support import SAMPLES, ask, said, write_logs

import pipeline

THROTTLED = SAMPLES / "terraform-1.15.5-throttled-plan.log.xz"
NODE = "*terraform.NodeApplyableResourceInstance"


def apply(*, throttles=0, get_ms=200, gets=1, is_traced=True):
    """Eight roles at -parallelism=1. The first ones' CreateRole is throttled, and tried again after 2 s."""
    now, lines = datetime(2025, 3, 1, 2), []

    def log(message, after_ms=1, level="DEBUG"):
        nonlocal now
        now += timedelta(milliseconds=after_ms)
        if is_traced or level != "TRACE":
            lines.append(f"{now.isoformat(timespec='milliseconds')}Z [{level}] {message}\n")

    def call(number, operation, took_ms, attempt=1, is_refused=False):
        provider = "provider.terraform-provider-aws_v6.0.0_x5"
        fields = (
            f"rpc.method=IAM/{operation} tf_req_id=7{number}c tf_rpc=ApplyResourceChange tf_resource_type=aws_iam_role"
        )
        counter = f'http.request.header.amz_sdk_request="attempt={attempt}; max=25"'
        log(f"{provider}: HTTP Request Sent: {fields} http.method=POST {counter}", 2000 if attempt > 1 else 1)
        answer = '400 http.response.body="<Code>Throttling</Code>"' if is_refused else "200"
        log(f"{provider}: HTTP Response Received: {fields} http.duration={took_ms} http.status_code={answer}", took_ms)

    names = [f"aws_iam_role.r{number}" for number in range(8)]
    log("Terraform version: 1.9.8")
    log('CLI args: []string{"terraform", "apply", "-parallelism=1"}')
    graph = "".join(f"\n  {name} - {NODE}" for name in names) + "\n  root - terraform.graphNodeRoot"
    log("Completed graph transform:" + graph + "".join(f"\n    {name} - {NODE}" for name in names), level="TRACE")
    log("Starting graph walk: walkApply")
    for name in names:
        log(f'vertex "{name}": starting visit ({NODE})', level="TRACE")
    for number, name in enumerate(names):
        log(f"{name}: applying the planned Create change")
        if number < throttles:
            call(number, "CreateRole", 20, is_refused=True)
        call(number, "CreateRole", 3000, attempt=1 + (number < throttles))
        for _ in range(gets):
            call(number, "GetRole", get_ms)
        log(f'vertex "{name}": visit complete', level="TRACE")
    log('vertex "root": starting visit (terraform.graphNodeRoot)', level="TRACE")
    log('vertex "root": visit complete', level="TRACE")
    return "".join(lines)


def test_a_throttled_plan_is_blamed_on_its_service_and_not_on_a_chain(etl, sample_store):
    query = (
        "select run_id, held_by from walk_bottlenecks join run_overview using (run_id) where path = ? and walk = 'plan'"
    )
    ((run_id, held_by),) = ask(sample_store, query, str(THROTTLED))
    assert held_by == "throttling"
    text = etl("profile", run_id, store=sample_store).stdout
    assert "The run was throttled" in text and "Route 53 ListResourceRecordSets (59 of 89 attempts" in text
    assert "16.3 s waiting for responses, 3 min 57 s backing off before retries, 33.3 s on other work" in text
    assert "Make fewer calls to Route 53" in text
    assert [words for words in ("Raise -parallelism", "dependency chain", "Speed up") if words in text] == []


@pytest.mark.parametrize(
    ("options", "change", "words"),
    [
        ({}, "raise_parallelism", "if the providers and their APIs keep up"),
        ({"throttles": 1}, "raise_parallelism", "already met a rate limit"),
        ({"throttles": 6}, "ease_throttling", "for IAM CreateRole (6 of 14 attempts were refused)"),
        ({"throttles": 6, "is_traced": False}, "ease_throttling", "The run was throttled"),
    ],
)
def test_more_parallelism_is_advised_only_while_back_off_is_immaterial(tmp_path, options, change, words):
    log = write_logs(tmp_path, {"a.log": apply(**options)}) / "a.log"
    changes = [advice["change"] for advice in pipeline.profile(log)["advice"]]
    assert changes[0] == change and ("raise_parallelism" in changes) == (change == "raise_parallelism")
    assert words in said("profile", log)


def test_a_call_that_has_not_returned_is_named(etl):
    log = apply()
    text = etl("profile", "-", input=log[: log.index("\n", log.index("HTTP Request Sent")) + 1]).stdout
    assert "the run is waiting for aws_iam_role.r0" in text and "The API call IAM CreateRole (line" in text


def test_compare_says_which_operations_got_slower_or_more_frequent(tmp_path):
    write_logs(tmp_path, {"a.log": apply(), "b.log": apply(throttles=4, get_ms=900, gets=3)})
    text = " ".join(said("compare", tmp_path / "a.log", tmp_path / "b.log").split())
    assert "(mean response) IAM GetRole 200 ms -> 900 ms 700 ms slower 1 other with no real difference" in text
    assert "(back-off and polling) IAM CreateRole <1 ms -> 8.0 s 8.0 s slower" in text
    assert "(attempts) IAM GetRole 8 -> 24 more frequent IAM CreateRole 8 -> 12 more frequent" in text


@pytest.mark.parametrize(
    ("log", "parent", "attempts", "sleeps"),
    [(THROTTLED, "aws_route53_", 121, 59), (apply(throttles=3, is_traced=False), "aws_iam_role", 19, 3)],
    ids=["trace", "debug"],
)
def test_the_trace_has_each_call_and_back_off_inside_its_resource(etl, tmp_path, log, parent, attempts, sleeps):
    path = write_logs(tmp_path, {"a.log": log}) / "a.log" if isinstance(log, str) else log
    etl("profile", path, "--trace", tmp_path / "trace.json")
    lanes, inside = defaultdict(list), defaultdict(int)
    for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]:
        if event["ph"] == "X":
            lanes[event["tid"]].append(event)
    for slices in lanes.values():
        stack = []
        for one in sorted(slices, key=lambda one: (one["ts"], -one["dur"])):
            stack = [outer for outer in stack if outer["ts"] + outer["dur"] > one["ts"]]
            assert all(one["ts"] + one["dur"] <= outer["ts"] + outer["dur"] for outer in stack)
            inside[one["cat"]] += len(stack) == 1 and stack[0]["name"].startswith(parent)
            stack.append(one)
    assert (inside["api"] + inside["throttled"], inside["backoff"]) == (attempts, sleeps)
