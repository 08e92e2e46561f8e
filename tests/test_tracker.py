"""What a store learns from its tracker: each signature's issue and fix, trends, and the bot that replies."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from github_stand_in import REPO, Tracker
from reports import ACME, NIL, error, inconsistent, report, triaged, worded
from support import ROOT, ask, stored

import pipeline

HOME = f"https://{ACME}/issues"
ELSEWHERE = "https://github.com/example/modules/issues"
WORKFLOW = ROOT / "docs" / "examples" / "triage-bot.yml"


def crash(function, version="1.0.0"):
    return report(NIL, [f"{ACME}/acme.{function}"], version)


def issue(number, day, body, *comments, reason=None, milestone=None, home=HOME):
    """A comment is its day, its text, and its author's standing if any. An issue with a reason closes on its day."""
    return {
        "number": number,
        "url": f"{home}/{number}",
        "title": f"Issue {number}",
        "createdAt": f"2026-{day}T08:00:00Z",
        "closedAt": reason and f"2026-{day}T20:00:00Z",
        "state": "CLOSED" if reason else "OPEN",
        "stateReason": reason or "",
        "milestone": milestone and {"title": milestone},
        "body": f"Report {number}\n\n{body}",
        "comments": [
            {
                "url": f"{home}/{number}#issuecomment-{n}",
                "createdAt": f"2026-{on}T10:00:00Z",
                "body": text,
                "authorAssociation": standing[0] if standing else "NONE",
            }
            for n, (on, text, *standing) in enumerate(comments, 1)
        ],
    }


def duplicate(number, day, body, target):
    return issue(number, day, body, (day, f"Duplicate of #{target}", "MEMBER"), reason="DUPLICATE")


ISSUES = [
    issue(1, "01-05", "No log.", reason="COMPLETED", milestone="v1.1.0"),
    duplicate(2, "01-04", crash("chained"), 3),
    duplicate(3, "01-06", "No log either.", 1),
    issue(
        4,
        "02-01",
        crash("back"),
        ("09-20", crash("back", "1.4.0")),
        ("02-01", crash("stray")),
        reason="COMPLETED",
        milestone="1.2.0",
    ),
    issue(5, "03-01", crash("foreign"), reason="COMPLETED", milestone="v7.0.0", home=ELSEWHERE),
    issue(6, "03-02", crash("steady"), ("03-03", "Fixed in v1.0.1"), ("03-04", "Duplicate of #1")),
    issue(7, "09-10", crash("steady")),
    issue(8, "09-11", "The log follows.", ("09-12", crash("fresh"))),
    *(issue(number, day, crash("climbing")) for number, day in [(9, "05-01"), (10, "09-15"), (11, "09-16")]),
    duplicate(12, "04-01", crash("looped"), 13),
    duplicate(13, "04-02", "No log.", 12),
    issue(14, "06-01", inconsistent("acme_disk.a", ".size"), reason="COMPLETED", milestone="v1.3.0"),
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("tracker"), {"issues.json": json.dumps(ISSUES)})


def by_function(store, columns, view):
    return {name: rest for name, *rest in ask(store, f"select split_part(signature, ':', 1), {columns} from {view}")}


def test_a_signature_has_its_canonical_issue_and_its_own_programs_fix(store):
    assert by_function(store, "issue, fixed_in, issue_state, known_by", "crash_signatures") == {
        "chained": [f"{HOME}/1", "1.1.0", "closed", "tracker"],
        "back": [f"{HOME}/4", "1.2.0", "closed", "tracker"],
        "stray": [None, None, None, None],  # Pasted under an issue about another crash.
        "foreign": [f"{ELSEWHERE}/5", None, "closed", "tracker"],
        "steady": [f"{HOME}/6", None, "open", "tracker"],  # A stranger's word is no verdict.
        "fresh": [f"{HOME}/8", None, "open", "tracker"],
        "climbing": [f"{HOME}/9", None, "open", "tracker"],
        "looped": [f"{HOME}/12", None, "closed", "tracker"],
    }
    assert ask(store, "select issue, fixed_in from error_signatures") == [(f"{HOME}/14", "1.3.0")]


def test_a_crash_in_a_comment_has_its_date_and_url_and_may_be_a_regression(store):
    query = "select url, seen_at::date::varchar, issue from regressions"
    assert ask(store, query) == [(f"{HOME}/4#issuecomment-1", "2026-09-20", f"{HOME}/4")]


def test_trends_say_what_is_new_rising_or_back(store):
    trends = by_function(store, "state, recent_reports, earlier_reports", "crash_trends")
    assert list(trends.items())[:5] == [
        ("back", ["regressed", 1, 1]),
        ("fresh", ["new", 1, 0]),
        ("climbing", ["rising", 2, 1]),
        ("steady", ["ongoing", 1, 1]),
        ("chained", ["quiet", 0, 1]),
    ]


def test_crash_reports_say_where_and_in_what(sample_store):
    query = """select core_version, resource_type, file, line from crash_reports
        where plugin = 'random'
            and version_key(program_version) between version_key('3.9.0-rc1') and version_key('3.10.0')"""
    assert ask(sample_store, query) == [("1.15.5", "random_id", "resource_id.go", 136)]


def test_a_reply_says_whether_the_issue_is_closed_and_the_version_fixed(store, tmp_path):
    reply = worded(triaged(tmp_path, crash("chained", "1.1.0"), store))
    assert f"Tracked in {HOME}/1 (closed) and fixed in 1.1.0" in reply and "regression" in reply
    assert f"Tracked in {HOME}/6 (open)" in worded(triaged(tmp_path, crash("steady"), store))


def test_a_mark_by_url_wins_over_the_tracker_until_it_is_removed(etl, store, tmp_path):
    store = shutil.copytree(store, tmp_path / "store", symlinks=True)
    etl("mark", f"{HOME}/4/", "--issue", f"{HOME}/7", store=store)
    etl("mark", f"{HOME}/14", "--fixed-in", "1.3.1", store=store)
    assert by_function(store, "issue, fixed_in, known_by", "crash_signatures")["back"] == [f"{HOME}/7", None, "mark"]
    assert ask(store, "select issue, fixed_in, known_by from error_signatures") == [(f"{HOME}/14", "1.3.1", "mark")]
    etl("mark", f"{HOME}/4#issuecomment-1", "--remove", store=store)
    assert by_function(store, "fixed_in, known_by", "crash_signatures")["back"] == ["1.2.0", "tracker"]


def test_show_takes_the_url_of_an_issue_or_a_comment(etl, store):
    shown = json.loads(etl("show", f"{HOME}/4#issuecomment-1", "--format", "json", store=store).stdout)
    assert [(one["program_version"], one["known"]["has_fix"]) for one in shown["crashes"]] == [("1.4.0", True)]
    for url, message in [(f"{HOME}/1", "holds no log"), (f"{HOME}/99", "has no issue at")]:
        assert message in etl("show", url, store=store, check=False).stderr


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_workflow_lints():
    subprocess.run(["actionlint", WORKFLOW], check=True)


GH = """#!/bin/sh
# gh issue comment URL --body-file FILE
[ "$GH_TOKEN" = bots ] && cp "$5" "../reply-${3##*/}.md"
"""


def test_the_bot_replies_only_with_news_and_lets_no_text_act(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    job = yaml.safe_load(WORKFLOW.read_text("utf-8"))["jobs"]["triage"]
    assert [step for step in job["steps"] if "${{" in step.get("run", "")] == []
    scripts = [step["run"] for step in job["steps"] if "GITHUB_SERVER_URL" in step.get("run", "")]
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    (work := tmp_path / "work").mkdir()
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    tracker = Tracker()
    tracker.open(1, crash("chained"))
    tracker.close(1, "v1.1.0")
    tracker.open(2, "This one cannot be read.")
    tracker.issues[2]["created_at"] = "yesterday"
    runner = {"GITHUB_SERVER_URL": tracker.web, "GITHUB_REPOSITORY": REPO, "GITHUB_EVENT_NAME": "issues"}
    env = os.environ | job["env"] | runner | {"PATH": path, "BOT_TOKEN": "bots"}

    def reply_to(number):
        for script in scripts[number > 3 :]:  # The first run updates the store.
            command = ["bash", "-e", "-c", script]
            subprocess.run(command, cwd=work, env=env | {"NUMBER": str(number)}, check=True, capture_output=True)
        reply = tmp_path / f"reply-{number}.md"
        return reply.read_text("utf-8") if reply.exists() else None

    tracker.open(3, report("panic: `touch ../ran` $(touch ../ran) @everyone", [f"{ACME}/acme.unseen"]))
    tracker.issues[3]["title"] = "$(touch ../ran)"
    first = reply_to(3)
    assert "No other report" in first and "Tracked in" not in first
    assert "@" not in re.sub(r"(?s)(`+).*?[^`]\1(?!`)", "", first) and not (tmp_path / "ran").exists()
    tracker.open(4, "Please add a resource for queues.")
    tracker.open(5, error("Invalid index"))
    tracker.open(6, tracker.add_gist({"crash.log": crash("chained")}))
    assert reply_to(4) is reply_to(5) is None
    known = reply_to(6)
    assert f"Tracked in <{tracker.url}/issues/1> (closed) and fixed in 1.1.0" in known

    # Its own reply is neither a report nor a release's announcement.
    tracker.comment(6, known, "MEMBER")
    pipeline.ingest(f"{tracker.url}/issues/6", store=work / job["env"]["ETL_STORE"])
    query = "select fixed_in, source_id from issues where number = 6"
    assert ask(work / job["env"]["ETL_STORE"], query) == [(None, None)]
    tracker.stop()
