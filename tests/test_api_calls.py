"""What `api_calls` says about providers' and backends' HTTP traffic."""

import json
import random

import pytest
from support import SAMPLES, ask, held_open, stored, write_logs
from traffic import STYLES, core, log, relayed

import pipeline
from pipeline.grammar.endpoints import read_endpoint
from pipeline.scan.traffic.formats import FORMATS

THROTTLED_PLAN = SAMPLES / "terraform-1.15.5-throttled-plan.log.xz"
FORMAT_SAMPLES = {
    f"{form.name} {number} {style}": (log(sample, style), expected)
    for form in FORMATS.values()
    for number, (sample, expected) in enumerate(form.samples.items())
    for style in STYLES
}
APPLY = core(0, "Terraform version: 1.9.8", "INFO") + core(0, "Starting graph walk: walkApply")


def request(seconds, line, body=""):
    return relayed(seconds, f"[DEBUG] Acme API Request Details:\n{line} HTTP/1.1\nHost: acme.example\n\n{body}")


def response(seconds, status, body=""):
    return relayed(seconds, f"[DEBUG] Acme API Response Details:\nHTTP/1.1 {status} Said\n\n{body}")


def aws(seconds, operation, rpc="r1", status=200, body="", took=0.05):
    common = f"rpc.method=EC2/{operation} tf_req_id={rpc} tf_rpc=ApplyResourceChange tf_resource_type=acme_vpc"
    answer = f'http.status_code={status} http.duration={took * 1000:.0f} http.response.body="{body}"'
    sent = relayed(seconds, f"HTTP Request Sent: {common} http.method=POST http.url=https://ec2.example/")
    return sent + (relayed(seconds + took, f"HTTP Response Received: {common} {answer}") if status else "")


def applying(seconds, address):
    return core(seconds, f"{address}: applying the planned Create change")


LOGS = {
    "mixed results": request(0, "GET /v1/things/a")
    + request(0, "DELETE /v1/users/b")
    + response(1, 403)
    + response(2, 200),
    "named bodies": request(0, "GET /v1/things/a")
    + request(0, "GET /v1/users/7")
    + request(0, "GET /v1/plan")
    + response(1, 200, '{"id": 7, "name": "Al"}')
    + response(2, 404)
    + response(3, 200, '{"name": "things/a"}'),
    "json excerpt": relayed(0, "HTTP Request Sent: rpc.method=S3/GetObject tf_req_id=a", "json"),
    "acceptance test": core(0, "sdk.helper_resource: Starting TestCase")
    + core(1, "[aws-sdk-go] DEBUG: Request s3/GetObject Details:"),
    "throttle of either": request(0, "GET /v1/things/a")
    + request(0, "POST /v1/users")
    + relayed(1, "[DEBUG] Abuse detection mechanism triggered, sleeping for 4s before retrying")
    + response(6, 200) * 2,
    "damaged": request(0, "GET /v1/plan")
    + relayed(1, "[DEBUG] Acme API Response Details:")
    + relayed(2, f"[DEBUG] GET https://acme.example/v1/a (status: 429): retrying in {'9' * 400}s")
    + relayed(3, f"Received HTTP Response: tf_http_trans_id=a tf_http_res_status_code=429 Retry-After={'9' * 18}"),
    "lost response": request(0, "GET /v1/things/a")
    + "".join(request(at, f"GET /v1/users/{at}") + response(at + 0.5, 200) for at in (10, 20, 30)),
    "retried under the dumps": "".join(
        relayed(at, "[DEBUG] GET https://acme.example/v1/plan") * (at == 0)
        + request(at, "GET /v1/plan")
        + response(at + 0.5, status)
        + relayed(at + 0.5, "[DEBUG] GET https://acme.example/v1/plan (status: 429): retrying in 2s (3 left)")
        * (status == 429)
        for at, status in ((0, 429), (2.5, 429), (5, 200))
    ),
    "waiter": APPLY
    + applying(0, "acme_vpc.main")
    + aws(1, "CreateVpc")
    + "".join(aws(at, "DescribeVpcs") for at in (2, 3.05, 5.1, 5.16))
    + "".join(aws(at, "DescribeTags") for at in (6, 6.06, 6.12))
    + "".join(aws(at, "DeleteVpc", status=400, body="<Code>DependencyViolation</Code>") for at in (7, 12.05))
    + aws(20, "AttachVpc", status=None),
    "quota": aws(0, "CreateVpc", status=400, body="<Code>LimitExceededException</Code>")
    + aws(1, "CreateTable", "r2", 400, "<Code>LimitExceededException</Code>")
    + aws(2, "CreateTable", "r2"),
    "one after another": APPLY
    + applying(0, "acme_vpc.first")
    + aws(1, "CreateVpc")
    + applying(2, "acme_vpc.second")
    + aws(3, "CreateVpc", "r2")
    + applying(4, "acme_vpc.third")
    + applying(4, "acme_vpc.fourth")
    + aws(5, "CreateVpc", "r3"),
    "no ids": APPLY
    + "".join(
        applying(at, address) + request(at + 1, "POST /v1/things") + response(at + 2, 201)
        for at, address in ((0, "acme_thing.a"), (10, "acme_thing.b"), (20, "acme_user.c"))
    ),
    "deferred read": core(0, 'ProviderTransformer: "data.acme_zone.a" (*terraform.NodeApplyableResourceInstance) needs')
    + core(0, "Starting graph walk: walkApply")
    + applying(0, "acme_thing.a")
    + "".join(request(at, line) + response(at, 200) for at, line in enumerate(("POST /things", "GET /zones/a"))),
    "backends": core(0, "Terraform version: 1.9.8", "INFO")
    + core(1, "GET https://registry.example/v1/providers/example/acme/versions")
    + core(2, "backend-s3: HTTP Request Sent: rpc.service=S3 rpc.method=GetObject tf_backend.req_id=b1")
    + core(
        3,
        "backend-s3: HTTP Response Received: rpc.method=S3/GetObject tf_backend.req_id=b1 http.status_code=206",
    )
    + core(4, "[aws-sdk-go] DEBUG: Request dynamodb/PutItem Details:\nPOST / HTTP/1.1")
    + core(5, "[aws-sdk-go] DEBUG: Response dynamodb/PutItem Details:\nHTTP/1.1 200 OK")
    + core(6, "Azure Backend Request: \nGET /states/prod.tfstate HTTP/1.1\nHost: acme.blob.core.windows.net"),
    "http backend": core(0, "Terraform version: 1.9.8", "INFO")
    + core(1, "GET https://registry.example/v1/modules/example/net/acme/1.0.0/download")
    + core(2, "LOCK https://state.example.com/states/prod"),
    "healthy oddities": (
        APPLY
        + request(1, "POST /v1/things", "k8s\0BYTES")
        + core(2, 'unexpected data: example/acme:stderr="{"@level":"trace"}\n{"@caller":"/src/ma"', "WARN") * 3
    )
    .encode()
    .replace(b"BYTES", b"\xff\xfe"),
    "action": APPLY
    + "".join(
        relayed(at, f"{words}: tf_rpc={rpc} tf_req_id={rpc} {more}").replace("[DEBUG]", "[TRACE]")
        if words
        else core(at, f"GRPCProvider: {more}", "TRACE")
        for at, words, rpc, more in (
            (1, "", "", "InvokeAction"),
            (1, "", "", "InvokeAction: streaming events"),
            (1, "Received request", "InvokeAction", ""),
            (2, "Received downstream server event", "InvokeAction", "diagnostic_error_count=0"),
            (3, "Served request", "InvokeAction", ""),
            (4, "", "", "CallFunction=parse"),
            (4, "Received request", "CallFunction", ""),
            (4, "Received downstream response", "CallFunction", "function_error_exists=true tf_req_duration_ms=1"),
            (4, "Response contains function error", "CallFunction", "function_error_text=no"),
            (5, "", "", "ValidateEphemeralConfig"),
            (5, "Received request", "ValidateEphemeralResourceConfig", ""),
            (6, "Received request", "ListResource", ""),
            (7, "Served request", "ListResource", ""),
        )
    )
    + "".join(relayed(7, line, "line by line") for line in ("panic: boom", "goroutine 7 [running]:", "main.list()")),
}


def crowd(seed):
    """Five clients' calls through one transport, whose dumps do not say what a response answers. Also the truth."""
    chance, events, truth = random.Random(seed), [], {}
    for client in range(5):
        at = chance.random()
        for number in range(12):
            path = f"/v1/{chance.choice(['things', 'users'])}/n{client}-{number}"
            method = chance.choice(["GET", "PUT"])
            for status in chance.choice([[200]] * 6 + [[404], [429, 200], [429, 503, 200]]):
                took = round(chance.uniform(0.01, 0.4), 3)
                body = json.dumps({"name": path}) if status == 200 and chance.random() < 0.7 else ""
                sleep = relayed(at + took, "[DEBUG] Retry Transport: Waiting 2s before trying request again")
                asked = request(at, f"{method} {path}")
                events += [(at, asked), (at + took, response(at + took, status, body) + sleep * (status > 404))]
                truth[asked] = {"path": path, "status": status, "took_ms": took * 1000}
                at += took + (2 if status > 404 else chance.random())
    text, by_line = "", {}
    for _, event in sorted(events):
        by_line[text.count("\n") + 1] = truth.get(event)
        text += event
    return text, {line_no: facts for line_no, facts in by_line.items() if facts}


CROWDS = {f"crowd {seed}": crowd(seed) for seed in range(8)}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    logs = {name: text for name, (text, _) in (FORMAT_SAMPLES | CROWDS).items()}
    logs |= LOGS | {"plan.xz": THROTTLED_PLAN.read_bytes()}
    store = stored(tmp_path_factory.mktemp("api"), logs)
    with held_open(store):
        yield store


@pytest.fixture(scope="module")
def rows(store):
    def of(name, columns, table="api_calls"):
        source = "select source_id from locations where parse_filename(path) = ?"
        return ask(store, f"select {columns} from {table} where source_id in ({source}) order by line_no, 1", name)

    return of


WITH_ADDRESS = "(select api_calls.*, address from api_calls left join vertices using (vertex_id))"


@pytest.mark.parametrize("name", FORMAT_SAMPLES)
def test_a_formats_sample_gives_its_attempts(rows, name):
    columns = "operation, status_code, error_code, attempt, duration_ms, backoff_ms"
    assert rows(name, columns) == FORMAT_SAMPLES[name][1]
    assert set(rows(name, "plugin")) == {("acme",)}


def test_a_throttled_plan_agrees_with_what_its_server_saw(store, rows):
    columns = "service, operation, resource_type, attempts, throttled, errors, backoff_ms / 1000"
    *slowest, backoff = ask(store, f"select {columns} from api_latency where plugin = 'aws'")[0]
    assert slowest == ["Route 53", "ListResourceRecordSets", "aws_route53_record", 89, 59, 0]
    assert backoff == pytest.approx(238.9, rel=0.02)
    # Ten records are read at once, and each request's URL names its own.
    asked = f"(from {WITH_ADDRESS} join lines using (source_id, line_no) where operation = 'ListResourceRecordSets')"
    named = rows("plan.xz", r"address, regexp_extract(text, 'name=edge-1-(\d+)', 1)", asked)
    assert [address for address, _ in named] == [f"aws_route53_record.edge[{key}]" for _, key in named]


@pytest.mark.parametrize("name", CROWDS)
def test_concurrent_dumps_keep_their_counts_and_claim_nothing_false(rows, name):
    truth = CROWDS[name][1]
    found = rows(name, "line_no, path, status_code, duration_ms, paired_by, is_throttled, coalesce(backoff_ms, 0)")
    assert [row[0] for row in found] == list(truth)
    assert sum(row[5] for row in found) == sum(facts["status"] == 429 for facts in truth.values())
    assert sum(row[6] for row in found) == 2000 * sum(facts["status"] > 404 for facts in truth.values())
    for line_no, path, status, duration_ms, paired_by, *_ in found:
        if path and status:
            assert (path, status) == (truth[line_no]["path"], truth[line_no]["status"])
        if paired_by not in (None, "order"):
            assert duration_ms == pytest.approx(truth[line_no]["took_ms"], abs=1.5)
    assert sum(row[3] is not None for row in found) > 0.7 * len(found)


def test_a_failure_that_may_be_either_requests_names_neither(rows):
    assert rows("mixed results", "operation, status_code, duration_ms, outcome") == [
        (None, 403, None, "answered"),
        ("DELETE /v1/users/*", None, None, "answered"),
    ]
    assert rows("throttle of either", "operation, is_throttled, backoff_ms") == [
        (None, True, None),
        ("POST /v1/users", False, None),
        (None, False, 4000),
    ]


def test_a_body_tells_whose_response_it_is(rows):
    assert rows("named bodies", "status_code, duration_ms") == [(200, 3000), (200, 1000), (404, 2000)]


def test_a_cut_response_or_an_absurd_number_costs_only_itself(rows):
    assert rows("damaged", "status_code, outcome, backoff_ms") == [
        (None, "answered", None),
        (429, "answered", None),
        (None, "unknown", None),
        (429, "answered", None),
    ]


def test_a_lost_response_does_not_shift_later_pairs(rows):
    assert rows("lost response", "path, duration_ms")[2:] == [("/v1/users/20", 500), ("/v1/users/30", 500)]


def test_an_attempt_that_two_layers_log_counts_once(rows):
    assert rows("retried under the dumps", "attempt, status_code, backoff_ms, follows_throttle, is_retried") == [
        (1, 429, None, False, True),
        (2, 429, 2000, True, True),
        (3, 200, 2000, True, False),
    ]


def test_polls_are_repeats_with_sleeps_between_them(rows):
    assert rows("waiter", "operation, poll_no, poll_ms, outcome") == [
        ("CreateVpc", None, None, "answered"),
        ("DescribeVpcs", 1, None, "answered"),
        ("DescribeVpcs", 2, 1000, "answered"),
        ("DescribeVpcs", 3, 2000, "answered"),
        ("DescribeVpcs", None, None, "answered"),
        *[("DescribeTags", None, None, "answered")] * 3,
        ("DeleteVpc", 1, None, "answered"),
        ("DeleteVpc", 2, 5000, "answered"),
        ("AttachVpc", None, None, "unanswered"),
    ]


def test_a_limit_is_a_throttle_only_if_it_gives_way(rows):
    assert rows("quota", "is_throttled") == [(False,), (True,), (False,)]


def test_a_debug_log_gives_rpcs_and_ties_calls_as_far_as_it_proves(rows):
    rpcs = rows("one after another", "rpc_id, rpc, resource_type, request_id, status, duration_ms", "rpcs")
    assert [row[1:] for row in rpcs] == [
        ("ApplyResourceChange", "acme_vpc", f"r{n}", "unknown", None) for n in (1, 2, 3)
    ]
    assert rows("one after another", "rpc_id, address", WITH_ADDRESS) == [
        (rpcs[0][0], "acme_vpc.first"),
        (rpcs[1][0], "acme_vpc.second"),
        (rpcs[2][0], None),
    ]
    assert rows("no ids", "resource_type, address, linked_by", WITH_ADDRESS) == [
        ("acme_thing", "acme_thing.a", "resources_in_flight"),
        ("acme_thing", None, "resources_in_flight"),
        (None, None, None),
    ]
    assert rows("deferred read", "resource_type") == [("acme_thing",), (None,)]


def test_backends_make_calls_and_the_installer_does_not(rows):
    assert rows("backends", "plugin, service, operation, status_code") == [
        ("backend", "S3", "GetObject", 206),
        ("backend", "DynamoDB", "PutItem", 200),
        ("backend", "blob", "GET /*/*", None),
    ]
    assert rows("http backend", "plugin, operation, outcome") == [("backend", "LOCK /states/*", "unknown")]


def test_a_providers_calls_are_its_own_without_its_envelope(rows):
    assert rows("json excerpt", "plugin, operation") == [("acme", "GetObject")]
    assert rows("acceptance test", "plugin, operation") == [("provider", "GetObject")]


def test_healthy_traffic_gives_no_problems(store):
    assert ask(store, "select kind from problems where kind != 'cut_dump'") == []


def test_streams_and_functions_end_as_they_are_printed(rows):
    assert rows("action", "rpc, seen_by, status, duration_ms", "rpcs") == [
        ("InvokeAction", "both", "ok", 2000),
        ("CallFunction", "both", "error", 1),
        ("ValidateEphemeralResourceConfig", "both", "unfinished", None),
        ("ListResource", "provider", "no_response", None),
    ]


def test_where_a_chunk_is_cut_changes_no_call(tmp_path, monkeypatch):
    samples = (text for name, (text, _) in FORMAT_SAMPLES.items() if not name.endswith("json"))
    logs = write_logs(tmp_path / "logs", {"all.log": "".join(samples) + CROWDS["crowd 0"][0]})
    for name, size in (("whole", "16"), ("cut", "0.013")):
        monkeypatch.setenv("ETL_CHUNK_MB", size)
        pipeline.ingest(logs, store=tmp_path / name, jobs=1)
    for table in ("api_calls", "rpcs"):
        assert ask(tmp_path / "cut", f"from {table} order by all") == ask(
            tmp_path / "whole", f"from {table} order by all"
        )
    assert len(ask(tmp_path / "cut", "from api_calls")) > 100


# The plugin, a URL, its service, and the URL's path as an operation has it.
ENDPOINTS = """
google compute.googleapis.com/compute/v1/projects/lab/global/images/os compute /compute/v1/projects/*/global/images/*
google www.googleapis.com/storage/v1/b/media/o/img/logo storage /storage/v1/b/*/o/*
google us-east1-run.googleapis.com/v2/projects/lab/secrets/db:addVersion run /v2/projects/*/secrets/*:addVersion
azapi a/subscriptions/s/providers/microsoft.web/sites/a Microsoft.Web /subscriptions/*/providers/Microsoft.Web/sites/*
azurerm shop.vault.azure.net/secrets/db/4f0c9a vault /secrets/*/*
kubernetes 10.0.0.1/apis/apps/v1/namespaces/a/deployments/b/scale apps /apis/apps/v1/namespaces/*/deployments/*/scale
kubernetes k8s.example.com/api/v1/namespaces/web core /api/v1/namespaces/*
github api.github.com/repos/acme/shop/actions/variables/REGION - /repos/*/*/actions/variables/*
okta dev-123.okta.com/oauth2/v1/token - /oauth2/v1/token
acme api.status.example/v2/monitor/4711/pause status /v2/monitor/*/pause
"""


@pytest.mark.parametrize(
    ("plugin", "url", "service", "template"), [row.split() for row in ENDPOINTS.strip().split("\n")]
)
def test_an_operation_leaves_names_out(plugin, url, service, template):
    host, slash, path = url.partition("/")
    assert read_endpoint(host, slash + path, plugin) == (service.strip("-") or None, template)
