"""Exports of an issue tracker: their forms, their verdicts, and which of two exports holds."""

import json

import pytest
from commands import etl
from support import SAMPLES, ask, log_text, write_logs

import pipeline

LOG = log_text("terraform-1.5.7-core-panic.log")
OTHER = log_text("opentofu-1.11.5-core-panic.log")
HOME = "https://example.com/Acme/terraform-provider-widget/issues/"
COMPLETED = {"state": "CLOSED", "stateReason": "COMPLETED", "closedAt": "2024-04-01T00:00:00Z"}


def comment(body, association="NONE", login="visitor"):
    return {"body": body, "authorAssociation": association, "author": {"login": login}}


def member(body):
    return comment(body, "MEMBER", "keeper")


def issue(number, body="It broke.", *comments, **fields):
    dated = [
        {**one, "createdAt": f"2024-03-{day:02}T00:00:00Z", "url": f"{HOME}{number}#issuecomment-{day}"}
        for day, one in enumerate(comments, 1)
    ]
    opened = {"state": "OPEN", "stateReason": "", "closedAt": None, "labels": [], "milestone": None}
    about = {"number": number, "title": f"Crash {number}", "url": f"{HOME}{number}"}
    return {"body": body, "comments": dated, "createdAt": "2024-02-01T12:00:00+02:00", **about, **opened, **fields}


def in_rest_spelling(number, body, **fields):
    urls = {"url": f"https://api.example.com/repos/acme/widget/issues/{number}", "html_url": f"{HOME}{number}"}
    return {**urls, "number": number, "body": body, "created_at": "2024-02-01T10:00:00Z", "comments": 0, **fields}


def load(folder, *issues, name="issues.json"):
    return pipeline.ingest(write_logs(folder, {name: json.dumps(issues)}) / name, store=folder / "store")


def test_an_export_is_known_by_its_content_in_every_form(tmp_path):
    forms = {
        "sorted": json.dumps([issue(1, LOG)], sort_keys=True).encode("utf-16"),
        "unknown_key_first": json.dumps([{"isPinned": False, **issue(2, LOG)}], indent=2),
        "one": json.dumps(issue(3, LOG + "Long.\n" * 20_000)),
        "lines": "\n".join(json.dumps(issue(number, LOG)) for number in (4, 5)),
        "rest_pages": json.dumps([in_rest_spelling(6, LOG)]) + json.dumps([in_rest_spelling(7, LOG)]),
        "slurped": json.dumps([[in_rest_spelling(8, LOG)]]),
        "event": json.dumps({"action": "opened", "issue": in_rest_spelling(9, LOG)}),
        "json_log": json.dumps({"level": "info", "msg": "hello"}) + "\n" + json.dumps(issue(10)),
    }
    summary = pipeline.ingest(write_logs(tmp_path / "logs", forms), store=tmp_path / "store")
    assert (summary.issues, summary.failed, len(summary.skipped)) == (9, [], 1)
    query = "select url, reported_at::varchar from issues join locations using (url, source_id) order by number"
    assert ask(tmp_path / "store", query) == [(f"{HOME}{number}", "2024-02-01 10:00:00") for number in range(1, 10)]


def test_one_bad_issue_fails_alone(tmp_path):
    bad = [issue(1, LOG, createdAt="0001-01-01T00:00:00+01:00"), None, issue(3, 7), issue(4, labels=[{}]), issue(2**70)]
    summary = load(tmp_path, *bad, issue(6, LOG))
    assert (summary.stored, len(summary.failed)) == (1, 5)
    assert "0001-01-01T00:00:00+01:00 cannot be its date" in summary.failed[0][1]
    assert ask(tmp_path / "store", "select number from issues") == [(6,)]


def test_an_issue_without_a_log_is_listed_with_its_links_and_no_secret(tmp_path):
    links = ["https://gist.github.com/someone/ab12", "https://github.com/user-attachments/files/7/crash.log"]
    body = f"See {links[0]}, [crash.log]({links[1]}) and https://example.com/docs. Again: {links[0]}."
    signed = comment("https://github.com/acme/widget/files/8/tf.log?access_token=hunter2hunter2")
    export = issue(1, body, signed, title="Fails with password=hunter2", labels=[{"name": "bug"}], **COMPLETED)
    done = etl("ingest", write_logs(tmp_path / "logs", {"a": json.dumps([export, issue(2)])}), store=tmp_path / "store")
    assert "2 read, 2 of them with no log" in done.stdout and "sql issues" in done.stdout
    query = (
        "select state, state_reason, closed_at::date::varchar, labels, repository, source_id, log_links[:2] from issues"
    )
    assert ask(tmp_path / "store", f"{query} order by number") == [
        ("closed", "completed", "2024-04-01", ["bug"], "acme/terraform-provider-widget", None, links),
        ("open", None, None, [], "acme/terraform-provider-widget", None, []),
    ]
    stored = str(ask(tmp_path / "store", "from issues"))
    assert "files/8/tf.log" in stored and "hunter2" not in stored


def test_each_post_has_its_lines_date_and_url(tmp_path):
    comments = comment(""), comment("Me too:\r\n" + OTHER.replace("\n", "\r\n") + "\r"), comment(LOG)
    load(tmp_path, issue(1, "Hello\r\rthere\n", *comments))
    etl("rebuild", store=tmp_path / "store")
    query = """select url, day(created_at), arg_min(text, line_no), count(*) = last_line - first_line + 1
        from lines left join internal.posts on line_no between first_line and last_line
        group by url, created_at, first_line, last_line order by first_line"""
    assert ask(tmp_path / "store", query) == [
        (f"{HOME}1", 1, "Hello", True),
        *((f"{HOME}1#issuecomment-{day}", day, "--- comment ---", True) for day in (1, 2, 3)),
    ]


RELEASED = (
    "This has been released in [v2.1.0 of the Terraform Widget Provider](https://example.com/CHANGELOG.md). Enjoy."
)
MILESTONE = {"milestone": {"title": "v2.0.0"}}
FIXES = {
    "milestone": ([], COMPLETED | MILESTONE, ("2.0.0", "milestone")),
    "milestone of an open issue": ([], MILESTONE, None),
    "milestone, not planned": ([], COMPLETED | MILESTONE | {"stateReason": "NOT_PLANNED"}, None),
    "milestone of a series": ([], COMPLETED | {"milestone": {"title": "v2.x"}}, None),
    "milestone of another program": ([], COMPLETED | {"milestone": {"title": "SDK v2.0.0"}}, None),
    "maintainer": ([member("Thanks! Fixed in **v1.2.0-rc.1**.")], COMPLETED, ("1.2.0-rc.1", "comment")),
    "maintainer's second word": ([member("Fixed in 1.2.0"), member("Fixed in 1.2.1")], {}, ("1.2.1", "comment")),
    "pull request": ([member("Fixed in #12 and released in v1.2.0")], {}, ("1.2.0", "comment")),
    "release bot": ([comment(RELEASED, login="github-actions")], COMPLETED, ("2.1.0", "comment")),
    "release bot, not planned": ([comment(RELEASED, login="github-actions")], {"stateReason": "NOT_PLANNED"}, None),
    "stranger": ([comment(RELEASED), comment("Fixed in v1.2.0", "CONTRIBUTOR")], COMPLETED, None),
    "denial": ([member("This wasn't fixed in v1.2.0.")], COMPLETED, None),
    "question": ([member("Is this fixed in v1.2.0?")], COMPLETED, None),
    "promise": ([member("It will be fixed in v1.2.0")], {}, None),
    "quotation": ([member("> Fixed in v1.2.0\n\nNo.\n```\nfixed in 1.2.0\n```")], COMPLETED, None),
    "core's version": ([member("Fixed in Terraform 1.6.0")], COMPLETED, None),
    "a library's version": ([member("Fixed in v2.10.1 of terraform-plugin-go.")], COMPLETED, None),
    "upstream": ([member("The upstream bug was fixed in 1.21.3")], COMPLETED, None),
}
CLOSED_AS_DUPLICATE = COMPLETED | {"stateReason": "DUPLICATE"}
DUPLICATES = {
    "maintainer": ([member("Closing as a duplicate of #900, so tell us if it is not.")], COMPLETED, f"{HOME}900"),
    "other repository": ([member("Duplicate of acme/core#7")], {}, "https://example.com/acme/core/issues/7"),
    "link": ([member(f"Duplicate of [the first]({HOME}900#issuecomment-1)")], {}, f"{HOME}900"),
    "stranger": ([comment("Duplicate of #900")], COMPLETED, None),
    "stranger, and the tracker agrees": ([comment("Duplicate of #900")], CLOSED_AS_DUPLICATE, f"{HOME}900"),
    "strangers differ": ([comment("Duplicate of #900"), comment("Dupe of #901")], CLOSED_AS_DUPLICATE, None),
    "maintainer first": (
        [comment("Duplicate of #901"), member("Duplicate of #900")],
        CLOSED_AS_DUPLICATE,
        f"{HOME}900",
    ),
    "doubt": ([member("Possibly a duplicate of #900"), member("Not a duplicate of #901")], {}, None),
    "reopened": ([member("Duplicate of #900")], {"stateReason": "REOPENED"}, None),
}


@pytest.mark.parametrize(
    ("cases", "verdict"),
    [(FIXES, "if(fixed_in is not null, (fixed_in, fixed_in_from), null)"), (DUPLICATES, "duplicate_of")],
    ids=["fixes", "duplicates"],
)
def test_only_a_plain_statement_by_someone_entitled_is_a_verdict(tmp_path, cases, verdict):
    numbered = enumerate(cases.items(), 1)
    load(tmp_path, *(issue(n, "", *comments, title=why, **fields) for n, (why, (comments, fields, _)) in numbered))
    verdicts = dict(ask(tmp_path / "store", f"select title, {verdict} from issues"))
    assert verdicts == {why: expected for why, (_, _, expected) in cases.items()}


def test_the_latest_state_holds_in_whatever_order_exports_come(tmp_path):
    def state():
        return ask(
            tmp_path / "store", "select state, fixed_in, count(*) from issues join runs using (source_id) group by all"
        )

    fixed = issue(1, LOG, comment(OTHER), member("Fixed in v1.2.0"), **COMPLETED)
    load(tmp_path, fixed)
    load(tmp_path, issue(1, LOG), name="older.json")
    assert state() == [("closed", "1.2.0", 2)]
    load(tmp_path, fixed | {"state": "OPEN", "stateReason": "REOPENED", "closedAt": None})
    assert state() == [("open", "1.2.0", 2)]
    load(tmp_path, in_rest_spelling(1, LOG, comments=2, state="closed", updated_at="2024-05-01T00:00:00Z"))
    assert state() == [("closed", "1.2.0", 2)]
    load(tmp_path, issue(1, LOG, updatedAt="2024-06-01T00:00:00Z"), name="comments_deleted.json")
    assert state() == [("open", None, 1)]


def test_issues_outlast_a_rebuild_and_go_when_forgotten(tmp_path):
    store, numbers = tmp_path / "store", "select number from issues order by 1"
    load(tmp_path, issue(1, LOG), issue(2), issue(3, OTHER), issue(30))
    before = ask(store, "from issues order by url")
    etl("rebuild", store=store)
    assert ask(store, "from issues order by url") == before
    assert "Forgot 1 issue." in etl("forget", f"{HOME}2", store=store).stdout
    assert ask(store, numbers) == [(1,), (3,), (30,)]
    pipeline.ingest(tmp_path / "issues.json", store=store)
    etl("forget", ask(store, "select source_id from issues where number = 3")[0][0], store=store)
    assert ask(store, numbers) == [(1,), (2,), (30,)]
    etl("forget", tmp_path / "issues.json", store=store)
    assert ask(store, numbers) == ask(store, "from internal.posts") == ask(store, "from sources") == []


def test_the_bots_replies_are_left_out_and_a_quiet_day_changes_nothing(tmp_path):
    reply = comment(f"<!-- etl triage -->\nThis was fixed in 1.2.0.\n{OTHER}", login="github-actions")
    load(tmp_path, issue(1, LOG, reply))
    (tmp_path / "issues.json").write_text("[]\n")
    etl("ingest", tmp_path / "issues.json", store=tmp_path / "store")
    assert ask(tmp_path / "store", "select fixed_in, tool from issues join runs using (source_id)") == [
        (None, "terraform")
    ]


@pytest.mark.parametrize("form", ["```json\n{}\n```\n", "// Exported on Monday\n{}"])
def test_an_export_below_other_text_is_not_taken_for_one_log(tmp_path, form):
    (tmp_path / "issues.json").write_text(form.format((SAMPLES / "acme-issues.json").read_text("utf-8")), "utf-8")
    summary = pipeline.ingest([tmp_path / "issues.json"], store=tmp_path / "store")
    ((_, reason),) = summary.failed
    assert summary.stored == 0 and reason.startswith("damaged issue export") and "line 1 column 1" in reason


def test_an_issue_whose_number_is_infinite_fails_alone(tmp_path):
    first, *rest = json.loads((SAMPLES / "acme-issues.json").read_text("utf-8"))
    (tmp_path / "issues.json").write_text(json.dumps([first | {"number": float("inf")}, *rest]), "utf-8")
    summary = pipeline.ingest([tmp_path / "issues.json"], store=tmp_path / "store")
    assert (len(summary.failed), summary.issues) == (1, len(rest))


def test_gos_zero_time_is_no_time_of_closing(tmp_path):
    assert load(tmp_path, issue(1, LOG, closedAt="0001-01-01T00:00:00Z")).failed == []
    assert ask(tmp_path / "store", "select state, closed_at from issues") == [("open", None)]


def test_a_graphql_result_is_an_export(tmp_path):
    def node(number, **fields):
        plain = issue(number, LOG, comment(OTHER))
        return plain | {"labels": {"nodes": [{"name": "bug"}]}, "comments": {"nodes": plain["comments"]}} | fields

    results = {
        "nodes": {"repository": {"issues": {"nodes": [node(1, duplicateOf={"url": f"{HOME}900"}), None]}}},
        "edges": {"search": {"edges": [{"node": node(2, comments={"totalCount": 4}, labels={"totalCount": 1})}]}},
        "alias": {"repository": {"mine": node(3)}},
        "no_url": {"repository": {"issues": {"nodes": [{"title": "Crash", "body": LOG}]}}},
    }
    logs = write_logs(tmp_path / "logs", {name: json.dumps({"data": data}) for name, data in results.items()})
    ((path, reason),) = pipeline.ingest(logs, store=tmp_path / "store").failed
    assert path.endswith("no_url#1") and "no field 'url'" in reason
    query = "select number, labels, duplicate_of, count(*) from issues join panics using (source_id) group by all"
    assert sorted(ask(tmp_path / "store", query)) == [
        (1, ["bug"], f"{HOME}900", 2),
        (2, None, None, 1),
        (3, ["bug"], None, 2),
    ]


def test_a_list_of_comments_is_refused_by_name(tmp_path):
    summary = load(tmp_path, *({"html_url": f"{HOME}1#issuecomment-{n}", "body": LOG} for n in (1, 2)))
    ((_, reason),) = summary.failed
    assert reason.startswith("a list of comments") and ask(tmp_path / "store", "from issues") == []


def test_whoever_closed_anothers_issue_is_a_maintainer(tmp_path):
    def closed(number, closer, author):
        fix = comment("Fixed in v1.2.0", "CONTRIBUTOR", "keeper")
        return issue(number, "", fix, closed_by={"login": closer}, user={"login": author}, **COMPLETED)

    load(tmp_path, closed(1, "keeper", "reporter"), closed(2, "keeper", "keeper"), closed(3, "other", "reporter"))
    assert ask(tmp_path / "store", "select fixed_in from issues order by number") == [("1.2.0",), (None,), (None,)]
