"""Folders, archives, exports, S3, and input that is bad."""

import gzip
import json
import logging
import os
import random
import re
import zipfile

import pytest
from support import SAMPLES, ask, every_row, log_text, write_logs
from test_forms import tarred, zipped

import pipeline
from pipeline.ingestion import coordinator, parser

LOG = log_text("terraform-1.5.7-core-panic.log")
OTHER = log_text("opentofu-1.11.5-core-panic.log")


def statuses(store):
    return {name: rest for name, *rest in ask(store, "select parse_filename(path), status, reason from sources")}


def test_the_summary_says_what_happened_and_what_to_try(etl, tmp_path):
    first = etl("ingest", SAMPLES, store=tmp_path)
    assert "14 stored, 0 already known, 0 skipped, 0 failed" in first.stdout
    assert "15 runs, 11 crashes, " in first.stdout
    assert f"etl sql eval_before_eof --store {tmp_path}" in first.stdout
    assert "0 stored, 14 already known" in etl("ingest", SAMPLES, env={"ETL_STORE": str(tmp_path)}).stdout
    assert [path.name for path in (tmp_path / "snapshots").iterdir()] == ["1"]


def test_what_is_not_ours_is_skipped_with_the_reason(etl, tmp_path):
    stack = (
        "panic: boom\n\ngoroutine 1 [running]:\n{}.Run(0x1)\n\t/src/a.go:1 +0x1\nmain.main()\n\t/src/main.go:2 +0x1\n"
    )
    logs = {
        "empty": "",
        "binary": bytes(range(256)) * 20,
        "notes": "Error: nothing to do with Terraform\n",
        "packer": "2019/01/02 03:04:05 [INFO] Packer version: 1.4.0\n" + stack.format("github.com/hashicorp/packer/x"),
        "terragrunt": stack.format("github.com/gruntwork-io/terragrunt/cli"),
        "other": stack.format("example.com/tool/cmd"),
    }
    done = etl("ingest", write_logs(tmp_path / "logs", logs), store=tmp_path / "store", check=False)
    assert (done.returncode, done.stderr.count("Skipped")) == (1, 6)
    assert statuses(tmp_path / "store") == {
        "empty": ["skipped", "empty file"],
        "binary": ["skipped", "not text: binary, or UTF-16 without a byte order mark"],
        "notes": ["skipped", "no Terraform or OpenTofu output found"],
        "packer": ["skipped", "Packer's own output, not Terraform's"],
        "terragrunt": ["skipped", "a traceback of terragrunt, not of Terraform"],
        "other": ["skipped", "a traceback of another Go program, not of Terraform"],
    }
    assert ask(tmp_path / "store", "select (select count(*) from lines), (select count(*) from runs)") == [(0, 0)]
    etl("ingest", write_logs(tmp_path / "logs", {"ours": LOG}), store=tmp_path / "store")


def test_a_file_that_trips_a_bug_fails_alone_and_is_tried_again(tmp_path, monkeypatch):
    read_stories = parser.read_stories

    def buggy(runs, rules):
        stories = read_stories(runs, rules)
        if any(story.identity.tool == "opentofu" for story in stories):
            raise ZeroDivisionError
        return stories

    with monkeypatch.context() as patch:
        patch.setattr(parser, "read_stories", buggy)
        summary = pipeline.ingest(SAMPLES.glob("*core-panic.log"), store=tmp_path)
    assert summary.stored == 1
    assert summary.failed == [
        (str(SAMPLES / "opentofu-1.11.5-core-panic.log"), "a bug in etl, please report it: ZeroDivisionError()")
    ]
    assert pipeline.ingest(SAMPLES.glob("*core-panic.log"), store=tmp_path).stored == 1
    assert ask(tmp_path, "select status, count(*) from sources group by all") == [("ingested", 2)]


def test_unreadable_and_missing_paths_are_named_and_the_rest_is_stored(etl, tmp_path):
    logs = write_logs(tmp_path / "logs", {"good.log": LOG})
    (logs / "link.log").symlink_to(tmp_path / "target")
    done = etl("ingest", logs, tmp_path / "absent", store=tmp_path / "store", check=False)
    assert done.returncode == 1
    assert "link.log: No such file" in done.stderr and "absent: No such file" in done.stderr
    assert "1 stored, 0 already known, 0 skipped, 2 failed" in done.stdout
    (tmp_path / "target").write_text(OTHER)
    etl("ingest", logs, store=tmp_path / "store")
    assert statuses(tmp_path / "store") == {"good.log": ["ingested", None], "link.log": ["ingested", None]}


def test_a_missing_path_alone_makes_no_store(etl, tmp_path):
    done = etl("ingest", "absent", store=tmp_path / "store", check=False)
    assert (done.returncode, done.stderr) == (1, "Error: absent: No such file or directory\n")
    assert not (tmp_path / "store").exists()


def test_a_walk_passes_over_loops_git_and_the_store(tmp_path):
    write_logs(tmp_path / "a" / "b", {os.fsdecode(b"caf\xe9.log"): LOG})
    write_logs(tmp_path / ".git", {"hidden.log": OTHER})
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    for _ in range(2):
        pipeline.ingest(tmp_path, store=tmp_path / "store")
    assert ask(tmp_path / "store", "select path from locations") == [(f"{tmp_path}/a/b/caf\ufffd.log",)]


def test_stdin(etl, tmp_path):
    etl("ingest", "-", store=tmp_path, input=LOG)
    assert ask(tmp_path, "select path, version from sources join runs using (source_id)") == [("<stdin>", "1.5.7")]


def test_bytes_that_do_not_decode_are_replaced_and_reported(tmp_path):
    pipeline.ingest(write_logs(tmp_path / "logs", {"a.log": b"caf\xe9\n" + LOG.encode()}), store=tmp_path / "store")
    assert ask(tmp_path / "store", "select text, kind from problems join lines using (source_id, line_no)") == [
        ("caf\ufffd", "undecodable")
    ]


def test_a_cut_dump_keeps_its_frames_and_is_reported(tmp_path):
    pipeline.ingest(
        write_logs(tmp_path / "logs", {"a.log": LOG[: LOG.index("(*Parser).loadConfigFile")]}), store=tmp_path / "store"
    )
    query = "select top_frame, is_truncated, problems.kind from panics join goroutines using (panic_id), problems"
    assert ask(tmp_path / "store", query) == [("github.com/zclconf/go-cty/cty.Value.AsString", True, "cut_dump")]


def test_damaged_archives_fail_alone_and_members_are_never_written_out(tmp_path):
    with zipfile.ZipFile(tmp_path / "good.zip", "w") as archive:
        archive.writestr("../../escape.log", LOG)
        for number, job in ((0, "job"), (-2147483648, "deploy")):
            archive.writestr(f"{number}_{job}.txt", OTHER)
            archive.writestr(f"{job}/1_step.txt", OTHER[:-100])
    damaged = {
        "cut.gz": gzip.compress(LOG.encode())[:-200],
        "cut.zip": zipped(LOG)[:-30],
        "cut.tar": tarred(LOG.encode())[:2000],
    }
    summary = pipeline.ingest([write_logs(tmp_path / "logs", damaged), tmp_path / "good.zip"], store=tmp_path / "store")
    assert summary.stored == 2
    assert {path.removeprefix(f"{tmp_path}/logs/").partition("!")[0] for path, _ in summary.failed} == set(damaged)
    assert all("damaged" in reason for _, reason in summary.failed)
    assert ask(tmp_path / "store", "select path from sources where path like '%escape%'") == [
        (f"{tmp_path}/good.zip!/../../escape.log",)
    ]
    assert not [*tmp_path.rglob("escape.log"), *(up for up in tmp_path.parents if (up / "escape.log").exists())]


@pytest.mark.parametrize(
    ("content", "flag", "low", "high"),
    [
        (f"{LOG}{'x' * 30_000}\n".encode(), "--max-line-mb", 0.02, 0.04),
        (gzip.compress(zipped(gzip.compress(LOG.encode()))), "--max-archive-depth", 2, 3),
        (gzip.compress(LOG.encode() + b"filler\n" * 200_000), "--max-unpacked-mb", 1, 2),
    ],
    ids=["line", "depth", "size"],
)
def test_past_a_limit_the_input_is_refused_and_the_flag_named(etl, tmp_path, content, flag, low, high):
    logs = write_logs(tmp_path / "logs", {"big": content, "fine.log": OTHER})
    done = etl("ingest", logs, flag, low, "--jobs", 1, store=tmp_path / "store", check=False)
    assert done.returncode == 1 and f"raise {flag}" in done.stderr
    assert "1 stored" in done.stdout
    assert (
        "1 stored, 1 already known, 0 skipped, 0 failed"
        in etl("ingest", logs, flag, high, "--jobs", 1, store=tmp_path / "store").stdout
    )
    assert ask(tmp_path / "store", "select status, count(*) from sources group by all") == [("ingested", 2)]


def issue(number, body, *comments):
    return {
        "body": body,
        "comments": [{"body": text, "createdAt": f"2024-03-0{day}T00:00:00Z"} for day, text in enumerate(comments, 1)],
        "createdAt": "2024-02-01T10:00:00Z",
        "number": number,
        "title": f"Crash {number}",
        "url": f"https://example.com/o/r/issues/{number}",
    }


def test_an_issue_export_loads_a_trackers_history(tmp_path):
    def load(name, *issues):
        (tmp_path / name).write_text(json.dumps(issues), "utf-16")
        return pipeline.ingest(tmp_path / name, store=tmp_path / "store")

    fenced = f"```\r\n{LOG}\r\n```"
    old = (issue(1, fenced), issue(2, "Please add a feature."), issue(3, fenced), issue(4, "It crashes.", OTHER))
    assert load("old.json", *old).issues_without_logs == 1
    assert ask(tmp_path / "store", "select url[-1], title, reported_at::varchar from locations order by all") == [
        (number, f"Crash {number}", "2024-02-01 10:00:00") for number in "134"
    ]
    reports = "select program, reports, runs from crash_signatures order by program"
    assert ask(tmp_path / "store", reports) == [("opentofu", 1, 1), ("terraform", 2, 1)]

    assert load("new.json", issue(4, "It crashes.", OTHER, f"Me too:\n{OTHER}")).replaced == 1
    load("older.json", *old)
    assert ask(tmp_path / "store", reports) == [("opentofu", 1, 2), ("terraform", 2, 1)]


def test_a_broken_export_says_how_to_make_one(tmp_path):
    logs = {
        "fields.json": json.dumps([{"number": 1, "url": "https://example.com/o/r/issues/1"}]),
        "cut.json": json.dumps([issue(1, LOG), issue(2, LOG)])[:-99],
    }
    (_, cut), (_, fields) = pipeline.ingest(write_logs(tmp_path / "logs", logs), store=tmp_path / "store").failed
    assert cut.startswith("damaged issue export")
    assert "--json number,title,url,createdAt,body,comments" in fields


def test_try_next_suggests_only_what_has_rows(etl, tmp_path):
    said = etl("ingest", write_logs(tmp_path / "logs", {"a.log": LOG}), store=tmp_path / "store").stdout
    assert re.findall(r"etl sql (\w+)", said) == ["run_overview", "crash_signatures"]


def test_workers_share_a_zip_and_give_what_one_process_does(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(12):
            archive.writestr(f"{number}.log", f"Job {number % 9}\n{OTHER}")
        archive.writestr("inner.zip", zipped(LOG))
    pipeline.ingest(tmp_path / "logs.zip", store=tmp_path / "one", jobs=1)
    monkeypatch.setenv("ETL_CHUNK_MB", "0.02")
    batches, run_all = [], coordinator.run_all
    monkeypatch.setattr(coordinator, "run_all", lambda tasks, *rest: run_all(batches.extend(tasks) or tasks, *rest))
    summaries = [pipeline.ingest(tmp_path / "logs.zip", store=tmp_path / "two", jobs=2) for _ in range(2)]
    assert len(batches) > 1
    assert [(summary.stored, summary.known) for summary in summaries] == [(10, 3), (0, 10)]
    assert every_row(tmp_path / "two") == every_row(tmp_path / "one")


def test_an_s3_object_takes_few_requests(etl, tmp_path, s3):
    client, env = s3
    requests = []
    log = logging.getLogger("werkzeug")
    noise = random.Random(1).randbytes(1_200_000).hex("\n", 60)
    client.put_object(Bucket="logs", Key="big.gz", Body=gzip.compress(f"{LOG}{noise}".encode(), 1))
    log.addFilter(counted := lambda record: requests.append(record.getMessage()))
    try:
        assert "1 stored" in etl("ingest", "s3://logs/big.gz", store=tmp_path, env=env).stdout
    finally:
        log.removeFilter(counted)
    assert 0 < len(requests) < 10


def test_s3_prefixes(etl, tmp_path, s3):
    client, env = s3
    for key, data in {"2024/a.log": LOG.encode(), "2024/deep/b.zip": zipped(OTHER), "2025/c.log": b"unrelated"}.items():
        client.put_object(Bucket="logs", Key=key, Body=data)
    assert "2 stored" in etl("ingest", "s3://logs/2024/", store=tmp_path, env=env).stdout
    assert ask(tmp_path, "select path from sources order by path") == [
        ("s3://logs/2024/a.log",),
        ("s3://logs/2024/deep/b.zip!/logs/member",),
    ]
    assert "2 already known, 1 skipped" in etl("ingest", "s3://logs/202", store=tmp_path, env=env).stdout
    done = etl("ingest", "s3://logs/1999/", store=tmp_path, env=env, check=False)
    assert (done.returncode, done.stderr) == (1, "Error: s3://logs/1999/: No objects under this prefix\n")
