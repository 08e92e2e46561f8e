"""Calls that are dumped in no known format, sleeps that a client announces, and calls that keep failing."""

import json

import pytest
from support import ask, held_open, said, stored, write_logs
from traffic import core, relayed, stamp

import pipeline

START = core(0, "Terraform version: 1.9.8", "INFO") + core(0, "Starting graph walk: walkApply")
OTHER = "provider.terraform-provider-other_v2.0.0"
RPC = "tf_rpc=ApplyResourceChange tf_resource_type=acme_vpc"
LIMIT = "[WARN] Rate limit 5000 reached, sleeping for 20m0s (until later) before retrying"


def call(at, line, status, body=""):
    request = relayed(at, f"[DEBUG] Acme API Request Details:\n{line} HTTP/1.1\nHost: acme.example")
    return request + relayed(at + 0.1, f"[DEBUG] Acme API Response Details:\nHTTP/1.1 {status} Said\n\n{body}")


def dumped(at, line, status, plugin="provider.terraform-provider-acme_v1.2.3"):
    request = relayed(at, f"[INFO] out\n{line} HTTP/1.1\nHost: acme.example", plugin=plugin)
    return request + relayed(at + 0.1, f"[INFO] in\nHTTP/1.1 {status} Said", plugin=plugin)


def wait(at, seconds):
    return relayed(at, f"[TRACE] Waiting {seconds}s before next try").replace("[DEBUG]", "[TRACE]")


def sent(at, name):
    return relayed(at, f"Sending HTTP Request: tf_http_req_method=GET tf_http_req_uri=/{name} tf_http_trans_id={name}")


def received(at, name):
    return relayed(at, f"Received HTTP Response: tf_http_res_status_code=200 tf_http_trans_id={name}")


def aws(at, status=None, code="", attempt=1):
    common = f"rpc.method=EC2/CreateVpc tf_req_id=r1 {RPC}"
    request = relayed(at, f'HTTP Request Sent: {common} http.request.header.amz_sdk_request="attempt={attempt}; max=2"')
    answer = f'HTTP Response Received: {common} http.status_code={status} http.response.body="<Code>{code}</Code>"'
    return request + (relayed(at + 0.1, answer) if status else "")


def exhausted(at):
    return relayed(at, "max retry attempts exhausted, max 2: rpc.method=EC2/CreateVpc tf_req_id=r1")


def step(at, words="Starting TestStep"):
    return core(at, f"sdk.helper_resource: {words}: test_name=TestAccThing")


def in_test(text):
    """Under `go test` the provider logs as core does."""
    return text.replace("provider.terraform-provider-acme_v1.2.3: [DEBUG] ", "")


LOGS = {
    "two providers": START + call(1, "GET /v1/things", 200) + dumped(2, "PUT /v1/users/a", 500, OTHER),
    "dumped twice": START + dumped(1, "GET /v1/things", 200) + call(1.2, "GET /v1/things", 200),
    "quoted": START
    + call(1, "GET /v1/things", 429)
    + relayed(2, "[DEBUG] Dismissed an error as retryable. Got: HTTP/1.1 429 Too Many Requests")
    + relayed(3, "Response contains error diagnostic\nGET /v1/users HTTP/1.1", plugin=OTHER)
    + core(4, 'vertex "acme_thing.a" error: failed\nGET /v1/users HTTP/1.1\nHTTP/1.1 500 No', "ERROR"),
    "one record": START + relayed(1, "[DEBUG] call\nGET /v1/things HTTP/1.1\n\nHTTP/1.1 403 No"),
    "in a field": START
    + relayed(1, f'out: tf_req_id=r1 {RPC} dump="GET /v1/things HTTP/1.1\nHost: acme.example"', "blocks")
    + relayed(2, f'in: tf_req_id=r1 {RPC} dump="HTTP/1.1 403 No\nDate: today"', "blocks"),
    "databricks": START
    + f"{stamp(1)} [DEBUG] {OTHER}: GET /api/2.0/jobs/list\n< HTTP/2.0 200 OK\n"
    + f"< {{}}: tf_req_id=r1 {RPC} timestamp={stamp(1)}\n",
    "unread": START
    + relayed(1, "[DEBUG] calling GET on https://acme.example/v1/things")
    + dumped(2, "GET /a", 200, OTHER),
    "waiter": START
    + call(1, "GET /v1/things/a", 200)
    + call(30, "GET /v1/things/a", 200)
    + wait(30.1, 2)
    + call(31, "GET /v1/users/b", 200)
    + call(32.1, "GET /v1/things/a", 200)
    + call(32.5, "GET /v1/users/b", 200),
    "conflict": START + call(1, "POST /v1/things", 409) + wait(1.1, 4) + call(5.1, "POST /v1/things", 201),
    "invalid": START + call(1, "POST /v1/things", 400) + wait(1.1, 4) + call(5.1, "POST /v1/things", 201),
    "another's sleep": START + call(1, "POST /v1/things", 409) + wait(1.1, 1) + call(5.1, "POST /v1/things", 201),
    "queue": START
    + sent(1, "first")
    + sent(1.1, "second")
    + relayed(1.2, LIMIT)
    + sent(5, "third")
    + "".join(received(1201.5 + n, name) for n, name in enumerate(("first", "second", "third"))),
    "side by side": START
    + sent(1, "first")
    + sent(1.1, "second")
    + relayed(1.2, LIMIT)
    + relayed(1.3, LIMIT)
    + received(1201.5, "first")
    + received(1201.6, "second"),
    "limiter": START
    + relayed(
        9,
        'I0304 10:00:09.000000 7 request.go:752] "Waited before sending request" delay="8.5s" '
        'reason="client-side throttling" verb="GET" URL="https://k8s.example/version"',
    )
    + sent(9, "version"),
    "never answered": START + aws(1) + aws(33, attempt=2) + exhausted(63),
    "always throttled": START + aws(1, 400, "Throttling") + aws(3, 400, "Throttling", 2) + exhausted(3.1),
    "denied": START + "".join(aws(at, 400, "AccessDeniedException") for at in (1, 11, 21, 31)),
    "bad gateway": START
    + "".join(call(at, "GET /v1/things", status) for at, status in enumerate((502, 502, 502, 200))),
    "not found": START + "".join(call(at, "GET /v1/things/a", 404) for at in (1, 3, 7, 15)),
    "steps": in_test(
        step(0)
        + call(1, "POST /v1/things", 201)
        + "".join(call(at, "GET /v1/things/a", 200) for at in (2, 4, 8))
        + step(12, "Starting sdkv2 provider instance")
        + call(16, "GET /v1/things/a", 200)
        + "".join(step(at) + call(at + 1, "GET /v1/things/a", 200) for at in (30, 50))
    ),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = stored(tmp_path_factory.mktemp("failures"), LOGS)
    with held_open(store):
        yield store


def rows(store, name, columns, table="api_calls"):
    source = "select source_id from locations where parse_filename(path) = ?"
    return ask(store, f"select {columns} from {table} where source_id in ({source}) order by line_no", name)


def profile(store, name, *flags):
    return said("profile", store.parent / "logs" / name, "--store", store, *flags)


def test_a_dump_belongs_to_the_provider_that_introduces_it(store):
    assert rows(store, "two providers", "plugin, format, method, status_code, duration_ms") == [
        ("acme", "sdk_dumps", "GET", 200, 100),
        ("other", "http_dumps", "PUT", 500, 100),
    ]
    assert rows(store, "in a field", "plugin, path, status_code") == [("acme", "/v1/things", 403)]


@pytest.mark.parametrize("name", ["dumped twice", "quoted"])
def test_a_dump_that_repeats_a_call_is_no_further_call(store, name):
    assert rows(store, name, "format, path") == [("sdk_dumps", "/v1/things")]


def test_a_call_in_one_record_has_no_duration(store):
    assert rows(store, "one record", "method, status_code, duration_ms") == [("GET", 403, None)]
    assert rows(store, "databricks", "status_code, duration_ms, resource_type") == [(200, None, "acme_vpc")]


def test_where_a_chunk_is_cut_changes_no_dumps_provider(tmp_path, monkeypatch):
    plugins = [f"provider.terraform-provider-p{'x' * (n % 7)}_v1.0.0" for n in range(300)]
    text = START + "".join(dumped(n, f"GET /v1/things/{n}", 200, plugin) for n, plugin in enumerate(plugins))
    monkeypatch.setenv("ETL_CHUNK_MB", "0.007")
    pipeline.ingest(write_logs(tmp_path / "logs", {"a.log": text}), store=tmp_path / "store", jobs=1)
    found = ask(tmp_path / "store", "select plugin, duration_ms from api_calls order by line_no")
    assert found == [("p" + "x" * (n % 7), 100) for n in range(300)]


def test_the_profile_says_that_a_providers_requests_are_not_read(store):
    assert "log HTTP requests in a form that is not read (line 3)" in profile(store, "unread")
    assert json.loads(profile(store, "two providers", "--format", "json"))["unread_traffic"] is None


def test_an_announced_sleep_goes_to_the_call_that_it_separates(store):
    assert rows(store, "waiter", "poll_no, poll_ms") == [(None, None), (1, None), (None, None), (2, 2000), (None, None)]
    columns = "attempt, backoff_ms, poll_ms"
    assert rows(store, "conflict", columns)[1] == (1, None, 4000)
    assert rows(store, "invalid", columns)[1] == (2, 4000, None)
    assert rows(store, "another's sleep", columns)[1] == (1, None, None)


def test_a_sleep_at_githubs_limit_counts_once_and_is_no_latency(store):
    assert rows(store, "queue", "path, is_throttled, duration_ms, backoff_ms") == [
        ("/first", True, 200, None),
        ("/second", False, None, None),
        ("/first", False, 300, 1_200_000),
        ("/third", False, None, None),
    ]
    assert rows(store, "side by side", "path, duration_ms, backoff_ms")[2:] == [
        ("/first", 300, 1_200_000),
        ("/second", 300, 1_200_000),
    ]


def test_the_kubernetes_limiter_holds_a_request_back(store):
    assert rows(store, "limiter", "backoff_ms, follows_throttle") == [(8500, True)]


def test_the_last_attempt_is_lost_only_if_it_has_no_response(store):
    assert rows(store, "never answered", "outcome") == [("lost",), ("lost",)]
    assert rows(store, "always throttled", "outcome, status_code") == [("answered", 400)] * 2


def test_a_call_that_keeps_failing_is_reported_with_its_status(store):
    denied = profile(store, "denied")
    assert "EC2 CreateVpc was denied 4 times in a row over 30.1 s, with 400 AccessDeniedException" in denied
    assert "29.7 s backing off before retries" in denied and "between polls" not in denied
    assert "failed 3 times in a row over 2.1 s, with 502 (from line 3), and then" in profile(store, "bad gateway")
    assert "fail" not in profile(store, "not found").lower()


def test_reads_in_separate_commands_of_a_test_are_no_polls(store):
    assert rows(store, "steps", "poll_no") == [(None,), (1,), (2,), (3,), (None,), (None,), (None,)]
