"""What a reply says of deaths with no trace, of waits, and of the API calls behind them."""

import pytest
from reports import NIL, READ, error, report, triaged, worded
from support import ask, log_text

import pipeline
from pipeline.present.document import as_text
from pipeline.present.triage.headlines import opening


def test_a_requested_dump_says_what_everything_was_waiting_for(tmp_path):
    findings = triaged(tmp_path, log_text("0.12.31-sigquit.log"))
    (wait,) = findings["waiting"]
    assert wait["is_stalled"] and {vertex["name"].partition(".")[0] for vertex in wait["vertices"]} == {"time_sleep"}
    assert "What the goroutines were doing" in worded(findings)


def logged(seconds, message, level="TRACE"):
    return f"2026-03-01T10:{seconds // 60:02}:{seconds % 60:02}.000Z [{level}] {message}\n"


@pytest.mark.parametrize(("seconds", "is_stalled"), [(300, True), (10, False)])
def test_a_log_that_merely_stops_is_not_called_stalled(tmp_path, seconds, is_stalled):
    log = "".join(
        logged(at, f'dag/walk: vertex "{vertex}" is waiting for "{awaited}"')
        for at in range(0, seconds + 1, 5)
        for vertex, awaited in [("root", "acme_net.b"), ("acme_net.b", "acme_disk.a")]
    )
    findings = triaged(tmp_path, log)
    reply = worded(findings)
    assert "acme_disk.a (holds up 2 later steps)" in reply
    assert ("waiting for 5 min" in reply, findings["has_findings"]) == (is_stalled, is_stalled)


def test_a_run_that_its_user_gave_up_on_says_what_it_was_waiting_for(tmp_path):
    console = "acme_disk.a: Creating...\nacme_disk.a: Still creating... [40m0s elapsed]\n\nInterrupt received.\n"
    failure = error("waiting for disk: context canceled", address="acme_disk.a").partition("\n\n")[2]
    for log in (console, console + failure):
        reply = worded(triaged(tmp_path, "$ terraform apply\n" + log))
        assert reply.startswith("The run had been waiting for 40 min") and "acme_disk.a (create, for at least" in reply


def test_a_run_that_ends_at_the_state_lock_says_so(tmp_path):
    log = "$ terraform plan\nAcquiring state lock. This may take a few moments...\n"
    reply = worded(triaged(tmp_path, logged(0, "Terraform version: 1.9.8", "INFO") + log))
    assert "waiting for the state lock" in reply


APPLY = logged(0, "Terraform version: 1.9.8", "INFO") + logged(0, "Starting graph walk: walkApply", "DEBUG")


def called(seconds, operation, status=None, code=None, rpc="r1"):
    """Two lines, or one if there is no response."""
    head = "provider.terraform-provider-acme_v1.0.0: HTTP"
    fields = f"rpc.method=EC2/{operation} tf_req_id={rpc} tf_rpc=ApplyResourceChange tf_resource_type=acme_disk"
    body = f"<Error><Code>{code}</Code></Error>" if code else "<Ok/>"
    request = f"{head} Request Sent: {fields} http.method=POST http.url=https://ec2.example/"
    response = (
        f'{head} Response Received: {fields} http.status_code={status} http.duration=5 http.response.body="{body}"'
    )
    return logged(seconds, request, "DEBUG") + (logged(seconds, response, "DEBUG") if status else "")


def test_a_crash_has_the_last_call_before_it(tmp_path):
    log = APPLY + called(1, "CreateDisk", 200) + called(2, "DescribeDisks", 404, "DiskNotFound") + report(NIL, READ)
    assert "last API call was EC2 DescribeDisks at line 5, which got status 404 DiskNotFound" in worded(
        triaged(tmp_path, log)
    )


def test_an_error_has_the_call_that_it_quotes_and_no_other(tmp_path):
    log = APPLY + called(1, "CreateDisk", 403, "AccessDenied") + called(2, "DescribeDisks", 404, "DiskNotFound", "r2")
    for name, summary in [("a", "creating disk: api error AccessDenied: no"), ("b", "size must be even")]:
        log += error(summary, address=f"acme_disk.{name}").partition("\n\n")[2]
    findings = triaged(tmp_path, log)
    assert [one["call"] and one["call"]["line_no"] for one in findings["errors"]] == [3, None]
    assert "API call: EC2 CreateDisk at line 3, which got status 403 AccessDenied" in worded(findings)


def test_a_stall_has_the_call_that_never_returned_and_the_poll_that_never_ended(tmp_path):
    log = APPLY + called(1, "AttachDisk", rpc="r2") + called(2, "CreateDisk", 200)
    polls = "".join(called(at, "DescribeDisks", 200) for at in range(10, 200, 10))
    reply = worded(triaged(tmp_path, log + polls))
    assert "EC2 AttachDisk at line 3, which has no response in the log (for at least 3 min 9 s)" in reply
    assert "EC2 DescribeDisks at line 42, which got status 200 (poll 19 of" in reply
    assert "DescribeDisks" not in worded(triaged(tmp_path, log + polls + called(191, "CreateTags", 200)))


@pytest.mark.parametrize(
    ("failure", "advice"),
    [
        ("fork/exec PATH: exec format error", "another architecture"),
        ("fork/exec PATH: permission denied", "noexec"),
        ("fork/exec PATH: cannot allocate memory", "more memory"),
        ("timeout while waiting for plugin to start", "slows its start"),
        ("Unrecognized remote plugin message:", "Run its executable by hand"),
    ],
)
def test_a_provider_that_never_starts_gets_its_cause_and_what_to_try(tmp_path, failure, advice):
    address = "registry.terraform.io/example/acme"
    path = f".terraform/providers/{address}/1.0.0/linux_amd64/terraform-provider-acme_v1.0.0"
    detail = (
        f"Could not load the schema for provider {address}: failed to instantiate provider\n"
        f'"{address}" to obtain schema: {failure.replace("PATH", path)}.'
    )
    reply = worded(triaged(tmp_path, error("Failed to load plugin schemas", detail)))
    assert reply.startswith("Provider acme 1.0.0 did not start") and advice in reply


def test_a_killed_core_gets_advice_on_memory_and_what_to_check(tmp_path):
    reply = worded(triaged(tmp_path, "$ terraform apply\nacme_disk.a: Creating...\nKilled\n"))
    assert reply.startswith("Core was killed") and "more memory" in reply and "acme_disk.a (create)" in reply
    assert "stack trace:" not in reply


def test_a_stored_runs_opening_is_its_replys(sample_store):
    ((run_id,),) = ask(sample_store, "select run_id from panics where program_version = '3.9.0'")
    with pipeline.connect(sample_store) as db:
        assert as_text(opening(db, run_id)).startswith("Provider terraform-provider-random 3.9.0 panicked")


@pytest.mark.parametrize(("name", "owner"), [("random", "hashicorp"), ("google", "hashicorp"), ("lua", "opentofu")])
def test_a_mirrored_provider_is_reported_upstream_but_not_opentofus_own(tmp_path, name, owner):
    text = report(NIL, READ).replace("example/", "opentofu/").replace("acme", name)
    (crash,) = triaged(tmp_path, text)["crashes"]
    assert crash["tracker"] == f"https://github.com/{owner}/terraform-provider-{name}/issues"
