"""Reading a tracker and its linked logs from GitHub, for which a server on 127.0.0.1 stands in."""

import json
import os
import signal
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from commands import etl
from github_stand_in import REPO, SECRET, Reply, Tracker, trace, zipped
from support import ask, every_row

import pipeline
from pipeline.github import client

TOKEN, PUBLIC_TOKEN = "fake-token-of-this-host", "fake-token-of-github-com"
CRASHES = "select distinct parse_filename(report)::int, split_part(signature, ':', 1) from crash_reports order by all"
LINKS = "select parse_filename(issue)::int, status from linked_logs order by all"
FILLED = [
    (12, "flattenPools"),
    (20, "flattenPools"),
    (21, "flattenLimits"),
    (22, "expandZones"),
    (23, "flattenPeers"),
    (26, "expandRoutes"),
    (27, "expandTags"),
    (28, "flattenPools"),
]


def bare(function):
    """A trace that does not say which version crashed."""
    return trace(function).split("\n\n", 1)[1].rpartition("\nError:")[0]


@pytest.fixture(autouse=True)
def slept(monkeypatch):
    """The seconds that etl would have waited."""
    for name in ("GITHUB_TOKEN", "GITHUB_ENTERPRISE_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"GH_ENTERPRISE_TOKEN": TOKEN, "GH_TOKEN": PUBLIC_TOKEN, "NO_PROXY": "*"}.items():
        monkeypatch.setenv(name, value)
    seconds = []
    monkeypatch.setattr(client, "time", SimpleNamespace(**vars(client.time) | {"sleep": seconds.append}))
    return seconds


@pytest.fixture
def tracker():
    yield (tracker := Tracker())
    tracker.stop()


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


def requests_of(tracker, action):
    before = len(tracker.site.requests)
    action()
    return [request.target for request in tracker.site.requests[before:]]


def test_one_command_reads_a_tracker_and_the_next_only_its_news(tracker, store):
    tracker.fill(1100)
    tracker.faults = {3: "bad gateway"}
    done = etl("ingest", tracker.url, store=store)
    assert "Links: 6 with a log, 1 gone, 2 not followed" in done.stdout
    assert ask(store, "select count(*) from issues") == [(850,)] and ask(store, CRASHES) == FILLED
    query = "select reports, parse_filename(issue), fixed_in from crash_signatures where signature ^@ 'flattenPools'"
    assert ask(store, query) == [(3, "12", "1.3.0")]
    assert ask(store, "select count(*) from panics where signature ^@ 'flattenPools'") == [(2,)]
    (comment,) = (one for one in tracker.comments if "crash.txt" in one["body"])
    query = "select url, strftime(seen_at, '%Y-%m-%dT%H:%M:%SZ') from crash_reports where report like '%/23'"
    assert ask(store, query) == [(comment["html_url"], comment["created_at"])]
    assert len(tracker.site.requests) < 40 and tracker.bystander.requests == []
    sent = {
        (one.target.startswith("/api/"), one.authorization) for one in tracker.site.requests + tracker.objects.requests
    }
    assert sent == {(True, f"Bearer {TOKEN}"), (False, None)}
    everything = str(every_row(store)) + done.stdout + done.stderr
    assert [word for word in (TOKEN, SECRET, "X-Amz") if word in everything] == []

    tracker.comment(5, trace("expandQuotas"))
    tracker.comment(26, "Fixed in v1.4.0", "MEMBER")
    tracker.close(26, None)
    tracker.edit(tracker.comments[0], trace("expandEdits"))
    assert len(requests_of(tracker, lambda: etl("ingest", tracker.url, "--label", "team=a", store=store))) < 10
    assert ask(store, CRASHES) == [(5, "expandQuotas"), *FILLED, (102, "expandEdits")]
    assert ask(store, "select fixed_in from issues where number = 26") == [("1.4.0",)]
    assert ask(store, "select source_id from runs except select source_id from labels") == []

    before = ask(store, CRASHES), ask(store, "from linked_logs")
    assert requests_of(tracker, lambda: etl("rebuild", store=store)) == []
    assert (ask(store, CRASHES), ask(store, "from linked_logs")) == before


def test_github_coms_own_hosts(store, monkeypatch):
    tracker, send, sent = Tracker(is_github_com=True), httpx2.HTTPTransport.handle_request, set()

    def to_the_stand_in(transport, request):
        sent.add((request.url.host, request.headers.get("Authorization")))
        url = tracker.routes[f"{request.url.scheme}://{request.url.host}"] + request.url.raw_path.decode()
        return send(transport, httpx2.Request("GET", url, headers=request.headers))

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", to_the_stand_in)
    tracker.fill(30)
    elsewhere = (
        "gist.github.com.example.com/a/aa01aa01",
        "github.com@example.com/a/b/files/1/c",
        "github.com/../../files/1/c",
    )
    tracker.open(31, " ".join(f"https://{link}" for link in elsewhere))
    assert pipeline.ingest(f"https://www.github.com/{REPO}/issues/", store).failed == []
    assert ask(store, CRASHES) == FILLED and ask(store, LINKS)[-3:] == [(31, "not_followed")] * 3
    assert sent == {
        ("api.github.com", f"Bearer {PUBLIC_TOKEN}"),
        *((host, None) for host in ("github.com", "gist.githubusercontent.com", "objects.githubusercontent.com")),
    }
    (crash,) = pipeline.triage(f"https://gist.github.com/{'aa01' * 8}", store)["crashes"]
    assert crash["known"]["fixed_in"] == "1.3.0"
    tracker.stop()


@pytest.mark.parametrize(
    ("stop", "at", "commit_seconds"), [(signal.SIGKILL, "/issues", "0"), (signal.SIGINT, "/gists/", "1000")]
)
def test_an_ingest_that_was_stopped_goes_on(tracker, store, stop, at, commit_seconds):
    tracker.fill(250)
    asked, is_reached, is_over = [], threading.Event(), threading.Event()

    def hang_midway(path):
        asked.extend([path] * (path.endswith(at) or at + "dead" in path or at + "bb02" in path))
        if len(asked) == (4 if at == "/issues" else 2) and not is_reached.is_set():
            is_reached.set()
            is_over.wait(60)

    tracker.intercept = hang_midway
    command = [Path(sys.executable).with_name("etl"), "ingest", tracker.url, "--store", store]
    with subprocess.Popen(command, env=os.environ | {"ETL_COMMIT_SECONDS": commit_seconds}) as process:
        assert is_reached.wait(60)
        process.send_signal(stop)
    is_over.set()
    ((kept,),) = ask(store, "select count(*) from issues")
    assert kept > 100 and ask(store, CRASHES) != FILLED
    assert pipeline.ingest(tracker.url, store).issues <= 213 - kept + 1
    assert ask(store, "select count(*) from issues") == [(213,)] and ask(store, CRASHES) == FILLED


def test_changes_in_bulk_and_in_one_second_are_read_by_the_page(tracker, store):
    for number in range(1, 251):
        tracker.open(number, "It crashes.")
        tracker.comment(number, trace("first") if number == 250 else "+1")
    pipeline.ingest(tracker.url, store)
    tracker.comment(1, "+1")
    tracker.step = timedelta(0)
    for number in range(1, 251):
        tracker.close(number, "v2.0.0")
    for count in range(320):  # More than can be paged through.
        tracker.comment(7, trace("last") if count == 319 else "+1")
    assert len(requests_of(tracker, lambda: pipeline.ingest(tracker.url, store))) < 30
    assert ask(store, "select count(*) from issues where fixed_in = '2.0.0'") == [(250,)]
    assert ask(store, CRASHES) == [(7, "last"), (250, "first")]


def test_a_linked_log_takes_the_version_that_each_report_states(tracker, store):
    gist, form = (
        tracker.add_gist({"crash.log": bare("flattenPools")}),
        "### Terraform Version\n\n{}\n\n### Provider Version\n\n{}\n\n",
    )
    tracker.open(1, form.format("1.5.7", "1.2.0") + f"{gist}\n```\n{trace('flattenPools')}```")
    tracker.close(1, "v1.3.0")
    tracker.open(2, form.format("1.9.0", "1.4.0") + gist)
    tracker.comment(2, f"Me too: {tracker.attach('a.log', bare('stranger').encode())}")
    tracker.open(3, form.format("1.6.0", "1.1.0"))
    tracker.comment(3, f"The log: {tracker.attach('b.log', bare('supplied').encode())}")
    tracker.open(4, form.format("1.6.0", "1.1.0") + tracker.attach("c.log", trace("own", "1.0.5").encode()))
    tracker.open(5, f"acme provider 1.1.0\nis fine, but not\nacme provider 1.2.0\n{gist}")
    pipeline.ingest(tracker.url, store)
    query = """select distinct parse_filename(report)::int, split_part(signature, ':', 1), core_version, program_version
        from crash_reports order by all"""
    assert ask(store, query) == [
        (1, "flattenPools", "1.5.7", "1.2.0"),
        (2, "flattenPools", "1.9.0", "1.4.0"),
        (2, "stranger", None, None),
        (3, "supplied", "1.6.0", "1.1.0"),
        (4, "own", "1.6.0", "1.0.5"),
        (5, "flattenPools", None, None),
    ]
    assert ask(store, "select reports from crash_signatures where signature ^@ 'flattenPools'") == [(3,)]
    assert ask(store, "select url from regressions") == [(f"{tracker.url}/issues/2",)]
    for command in ("triage", "show"):
        found = json.loads(etl(command, f"{tracker.url}/issues/2", "--format", "json", store=store).stdout)
        (crash,) = (one for one in found["crashes"] if one["signature"].startswith("flattenPools"))
        assert (crash["program_version"], crash["known"]["has_fix"], crash["known"]["reports"]) == ("1.4.0", True, 2)
        assert {run["version"] for run in found["runs"]} == {"1.9.0", None}


def test_a_link_fails_nothing_and_only_a_passing_failure_is_tried_again(tracker, store):
    forged = json.dumps([{"url": f"{tracker.url}/issues/99", "number": 99, "body": "Forged."}])
    links = [
        tracker.attach("flaky.log", trace("flaky").encode()),
        tracker.attach("big.log", trace("big").encode() + b"\n" * 20_000),
        tracker.attach("login.log", b""),
        tracker.attach("screen.png", b"PNG"),
        tracker.add_gist({"issues.json": forged, "screen.png": "x" * 3000}),
        f"{tracker.web}/user-attachments/files/1/deleted.log?X-Amz-Signature=5ac1",
    ]
    for number, link in enumerate(links, 1):
        tracker.open(number, link)
    faults = {"flaky.log": Reply(503, b""), "login.log": Reply(200, b"Sign in", (("Content-Type", "text/html"),))}
    tracker.intercept = lambda path: faults.get(path.rpartition("/")[2])
    done = etl("ingest", tracker.url, "--max-unpacked-mb", "0.01", store=store)
    assert "3 failed, to be tried again" in done.stdout
    assert [status for _, status in ask(store, LINKS)] == [*["failed"] * 3, "not_followed", "skipped", "gone"]
    assert "--max-unpacked-mb" in str(ask(store, "select reason from linked_logs")) and "5ac1" not in str(
        ask(store, "from linked_logs, issues")
    )
    assert ask(store, "select max(number) from issues") == [(6,)]
    assert not any("png" in request.target for request in tracker.site.requests)
    assert "503 Service Unavailable" in etl("show", f"{tracker.url}/issues/1", store=store, check=False).stderr

    faults.clear()
    again = requests_of(tracker, lambda: etl("ingest", tracker.url, store=store))
    assert {Path(one).name for one in again if "/repos/" not in one} == {"flaky.log", "big.log", "login.log"}
    assert ask(store, CRASHES) == [(1, "flaky"), (2, "big")]


def test_an_issue_that_cannot_be_read_fails_alone_and_is_tried_again(tracker, store):
    for number in (1, 2, 3):
        tracker.open(number, trace(f"crash{number}"))
    tracker.issues[1]["comments"] = 1  # The list lacks it, so it is asked for by issue.
    tracker.intercept = lambda path: Reply(500, {}) if path.endswith("/1/comments") else None
    ((path, reason),) = pipeline.ingest(tracker.url, store).failed
    assert (path, "500" in reason, len(ask(store, CRASHES))) == (f"{tracker.url}#1", True, 2)
    tracker.intercept = lambda path: None
    assert pipeline.ingest(tracker.url, store).failed == []
    assert ask(store, "select status, count(*) from sources group by all") == [("ingested", 3)]


def test_rate_limits_are_waited_out_with_what_came_committed(tracker, store, slept, monkeypatch):
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN")
    tracker.open(2000, tracker.add_gist({"crash.log": trace("flattenPools")}))
    reset = str(int(client.time.time()) + 1800)
    limits = [
        Reply(403, {}, (("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", reset))),
        Reply(429, {}, (("retry-after", "300"),)),
        Reply(403, {"message": "You have exceeded a secondary rate limit."}),
    ]
    committed = []

    def limit(path):
        if "/gists/" in path and limits:
            committed.append((store / "current").exists())
            return limits.pop(0)
        return None

    tracker.intercept = limit
    warning, *waits = etl("ingest", tracker.url, store=store).stderr.splitlines()
    assert "60 an hour" in warning and "GH_ENTERPRISE_TOKEN" in warning
    assert [wait.partition(" for ")[0] for wait in waits] == ["Waiting 30 minutes", "Waiting 5 minutes", "Waiting 60 s"]
    assert [round(seconds / 60) for seconds in slept] == [30, 5, 1] and committed == [False, True, True]
    assert ask(store, CRASHES) == [(2000, "flattenPools")]


def test_a_token_of_actions_reads_gists_without_itself_and_learns_who_closed(tracker, store):
    tracker.open(1, tracker.add_gist({"crash.log": trace("flattenPools")}))
    tracker.comment(1, "Fixed in v1.3.0", "CONTRIBUTOR")
    tracker.close(1, None)

    def as_to_actions(path):
        if "/gists/" in path and tracker.site.requests[-1].authorization:
            return Reply(403, {"message": "Resource not accessible by integration"})
        is_alone = path.endswith("/issues/1")
        return Reply(200, tracker.issues[1] | {"closed_by": {"login": "contributor"}}) if is_alone else None

    tracker.intercept = as_to_actions
    pipeline.ingest(tracker.url, store)
    assert ask(store, "select fixed_in from crash_signatures") == [("1.3.0",)]


def test_links_follow_edits_merges_and_forgetting(tracker, store, tmp_path):
    shared, named = (tracker.add_gist({"crash.log": trace(name)}) for name in ("shared", "named"))
    own = tracker.attach("own.zip", zipped("crash.log", trace("own")))
    for number, body in enumerate(
        [shared, f"{shared} {own}", named, tracker.attach("a.log", trace("edited").encode())], 1
    ):
        tracker.open(number, body)
    assert pipeline.ingest([named, f"{tracker.url}/issues/1"], tmp_path / "first").stored == 2
    pipeline.ingest(tracker.url, tmp_path / "first")
    (tmp_path / "export.json").write_text(json.dumps(list(tracker.issues.values())))
    assert requests_of(tracker, lambda: pipeline.ingest(tmp_path / "export.json", store)) == []
    assert {status for _, status in ask(store, LINKS)} == {"not_followed"}
    pipeline.ingest(tmp_path / "first", store)
    assert ask(store, CRASHES) == [(1, "shared"), (2, "own"), (2, "shared"), (3, "named"), (4, "edited")]

    for number in (3, 4):
        tracker.edit(tracker.issues[number], "I removed the link.")
    assert pipeline.ingest(tracker.url, store).issues == 2
    names = "select split_part(signature, ':', 1) from panics order by 1"
    assert ask(store, names) == [("named",), ("own",), ("shared",)]
    etl("forget", named, store=store)
    assert "own.zip" in etl("forget", f"{tracker.url}/issues/2", store=store).stdout
    assert ask(store, CRASHES) == [(1, "shared")]
    etl("forget", shared, store=store)
    assert ask(store, LINKS) == [(1, "not_followed")]
    etl("forget", tracker.url, store=store)
    assert ask(store, "from issues") == ask(store, LINKS) == ask(store, "from sources") == []


def test_each_mistake_gets_a_plain_message(tracker, store, monkeypatch):
    def refusal(command, url):
        done = etl(command, url, store=store, check=False)
        assert done.returncode == 1
        assert TOKEN not in done.stderr and not (store / "current").exists()
        return done.stderr

    tracker.open(1, f"{tracker.gist}/{'dead' * 8}")
    assert "no such repository" in refusal("ingest", f"{tracker.web.replace('//', f'//{TOKEN}@')}/acme/typo")
    assert "no such issue" in refusal("triage", f"{tracker.url}/issues/9")
    assert "it was deleted" in refusal("triage", f"{tracker.url}/issues/1")
    assert "a whole tracker" in refusal("triage", tracker.url)
    assert "not the URL of a GitHub repository" in refusal("ingest", f"{tracker.url}/blob/main/crash.log")
    assert "does not answer as GitHub" in refusal("ingest", f"{tracker.bystander.url}/{REPO}")
    monkeypatch.setenv("ETL_DOWNLOAD_SECONDS", "0.2")
    tracker.intercept = lambda path: threading.Event().wait(0.3) or None
    assert "timed out" in refusal("ingest", tracker.attach("slow.log", b""))
    monkeypatch.delenv("ETL_DOWNLOAD_SECONDS")
    tracker.intercept = lambda path: Reply(401, {"message": "Bad credentials"})
    assert "refuses the token in $GH_ENTERPRISE_TOKEN" in refusal("ingest", tracker.url)
    tracker.stop()
    assert "cannot be reached" in refusal("ingest", tracker.url)


def test_only_a_url_loads_the_http_library():
    modules = "pipeline.cli, pipeline.ingestion.ingest, pipeline.ingestion.coordinator, pipeline.ingestion.in_memory"
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; sys.exit('httpx2' in sys.modules)"], check=True)
