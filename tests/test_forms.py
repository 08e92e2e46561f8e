"""Seeded property tests: wrapping a log changes no answer, and mangling it breaks nothing."""

import bz2
import gzip
import io
import lzma
import random
import re
import tarfile
import zipfile

import pyarrow
import pytest
from support import CASES, SAMPLES, answers, ask, every_row, log_text, stored, write_logs

import pipeline
from pipeline.ingestion.big_files import CutFile

LOGS = [
    "terraform-0.11.14-provider-panic.log",
    "terraform-0.13.7-provider-panic-console.txt",
    "terraform-1.15.5-provider-panic.log",
    "opentofu-1.11.5-core-panic.log",
    "1.9.8-panic-console.txt",
    "1.5.7-ui.jsonl",
    "0.12.31-before.log",
]


def prefixed(prefix):
    return lambda text: "".join(prefix + line for line in text.splitlines(keepends=True))


# From the inside out. One of each layer, or none, is applied.
TEXT_LAYERS = [
    {"colour": lambda text: "".join(f"\x1b[0m\x1b[1m{line}\x1b[0m\n" for line in text.splitlines())},
    {
        "terragrunt": prefixed("10:11:12.131 STDERR [live/net] terraform: "),
        "old-terragrunt": prefixed("[/live/net] "),
        "go-test": prefixed("    widget_test.go:31: "),
    },
    {"compose": prefixed("infra-1  | ")},
    {
        "actions": prefixed("2024-05-06T07:08:09.1234567Z "),
        "gh-run-view": prefixed("deploy (eu)\tRun terraform\t2024-05-06T07:08:09.1234567Z "),
        "azure": lambda text: (
            "2024-05-06T07:08:09.1234567Z ##[section]Starting\n" + prefixed("2024-05-06T07:08:09.1234567Z ")(text)
        ),
        "gitlab": prefixed("2024-05-06T07:08:09.123456Z 01O "),
        "jenkins": prefixed("07:08:09  "),
        "jenkins-pipeline": prefixed("[2024-05-06T07:08:09.123Z] "),
    },
    {"spaces": lambda text: text.replace("\t", "    ") if "\tRun terraform\t" not in text else text},
    {"link": lambda text: re.sub(r"\+0x([0-9a-f])", r"+0x[\1](https://example.com/runs/1#step:2:3)", text)},
    {
        "fence": lambda text: f"It crashed:\n\n```console\n{text}```\nAny idea?\n",
        "glued": lambda text: f"```{text.strip()}```",
        "indented": lambda text: "It crashed:\n\n" + prefixed("    ")(text),
    },
    {"quote": prefixed("> ")},
    {"crlf": lambda text: text.replace("\n", "\r\n")},
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16"]


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("logs/member", data)
    return packed.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        member = tarfile.TarInfo("logs/member")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


PACKERS = [
    gzip.compress,
    bz2.compress,
    lzma.compress,
    lambda data: pyarrow.compress(data, "zstd", asbytes=True),
    zipped,
    tarred,
]


def test_any_stack_of_forms_gives_the_clean_logs_answers(tmp_path):
    chance = random.Random(3)
    logs, originals = {name: log_text(name) for name in LOGS}, {}
    for number in range(42):
        name = LOGS[number % len(LOGS)]
        text, forms = logs[name], [str(number)]
        for layer in TEXT_LAYERS:
            if chance.random() < 0.45:
                forms.append(chance.choice(list(layer)))
                text = layer[forms[-1]](text)
        data = text.encode(chance.choice(ENCODINGS))
        for pack in chance.sample(PACKERS, chance.randint(0, 2)):
            data = pack(data)
        logs["+".join(forms)], originals["+".join(forms)] = data, name

    found = answers(stored(tmp_path, logs))
    assert all(found[name][0] and any(found[name][1:]) for name in LOGS)
    for wrapped, name in originals.items():
        assert found[wrapped] == found[name], f"{name} as {wrapped}"


def mangled(data, chance):
    lines = data.split(b"\n")
    for _ in range(chance.randint(1, 30)):
        at = chance.randrange(len(lines))
        cut = chance.randint(0, len(lines[at]))
        match chance.randrange(7):
            case 0:
                del lines[at + 1 : at + chance.randint(1, 200)]
            case 1:
                lines[at] = lines[at][:cut]
            case 2:
                lines[at] = lines[at][:cut] + chance.choice(lines)[cut:]
            case 3:
                lines[at] = lines[at][:cut] + chance.randbytes(3) + lines[at][cut:]
            case 4:
                lines[at:at] = lines[(start := chance.randrange(len(lines))) : start + 40]
            case 5:
                lines[at] = re.sub(rb"\d", lambda _: b"9" * chance.choice((1, 25)), lines[at], count=20)
            case 6:
                lines[at : at + 30] = chance.sample(lines[at : at + 30], len(lines[at : at + 30]))
    data = b"\n".join(lines)
    return data[
        chance.randint(0, len(data) // 2) * chance.randint(0, 1) : chance.randint(len(data) // 2, 2 * len(data))
    ]


def test_mangled_logs_never_fail_and_keep_their_keys(tmp_path):
    chance = random.Random(5)
    real = [log_text(name).encode() for name in [*LOGS, "0.12.31-sigquit.log", "1.15.5-panic.jsonl", "1.14.9-hung.log"]]
    cases = [path.read_bytes() for path in sorted(CASES.glob("*/input.log"))]
    store = stored(tmp_path, {str(n): mangled(log, chance) for n, log in enumerate(real * 3 + cases * 10)})
    assert ask(store, "select count(*) from runs")[0][0] > 300
    for table, key in [
        ("runs", "run_id"),
        ("walks", "walk_id"),
        ("vertices", "vertex_id"),
        ("panics", "panic_id"),
        ("provider_failures", "failure_id"),
    ]:
        assert ask(store, f"select {key} from {table} group by all having count(*) > 1") == []
    assert ask(store, "select distinct run_id from lines where run_id is not null except select run_id from runs") == []


def test_chunk_boundaries_change_nothing(sample_store, tmp_path, monkeypatch):
    monkeypatch.setenv("ETL_CHUNK_MB", "0.1")
    pipeline.ingest(SAMPLES, store=tmp_path, jobs=1)
    assert every_row(tmp_path) == every_row(sample_store)


def test_a_record_with_blocks_is_one_wherever_a_chunk_is_cut(tmp_path, monkeypatch):
    chance, text = random.Random(7), ""
    for number in range(40):
        head = f"2024-03-04T05:06:{number:02}.120Z [{{}}] provider.terraform-provider-acme: "
        body = "".join(f"  | line {n} tf_req_id=other\n" for n in range(chance.choice([2, 30, 450])))
        text += head.format("TRACE") + f"Received request: tf_rpc=ReadResource tf_req_id=r{number}\n"
        text += head.format("ERROR") + f"Response contains error diagnostic:\n  diagnostic_detail=\n{body}"
        text += f"   tf_req_id=r{number} diagnostic_summary=refused-{number}\n"
    monkeypatch.setenv("ETL_CHUNK_MB", "0.013")
    store = stored(tmp_path, {"provider.log": text})
    assert ask(store, "select summary from errors order by position") == [(f"refused-{n}",) for n in range(40)]
    assert ask(store, "select status, count(*) from rpcs group by all") == [("error", 40)]
    assert ask(store, "select count(*) from lines") == [(text.count("\n"),)]


def test_appended_runs_in_chunks_equal_the_whole(tmp_path, monkeypatch):
    names = LOGS[0], LOGS[2], LOGS[3], "1.5.7-terragrunt.txt"
    logs = write_logs(tmp_path / "logs", {"all.log": "".join(map(log_text, names))})
    assert pipeline.ingest(logs, store=tmp_path / "whole").runs == 7
    monkeypatch.setenv("ETL_CHUNK_MB", "0.06")
    pipeline.ingest(logs, store=tmp_path / "chunked", jobs=1)
    assert every_row(tmp_path / "chunked") == every_row(tmp_path / "whole")


def test_files_read_together_keep_their_own_lines_however_they_start_and_end(tmp_path):
    banner = "2024-01-02T03:04:05.678Z [INFO]  Terraform version: 1.9.0"
    logs = {
        "a.log": ["x^2 is no zlib stream", banner, "é…"],
        "b.log": ["", "", banner, "", ""],
        "c.log": ["\t", banner],
    }
    store = stored(tmp_path, {name: "".join(f"{line}\n" for line in lines) for name, lines in logs.items()})
    query = "select parse_filename(path), line_no, text from lines join sources using (source_id) order by all"
    assert ask(store, query) == [(name, *line) for name, lines in logs.items() for line in enumerate(lines, 1)]


def test_a_reports_version_output_fills_in_what_the_log_lacks(tmp_path):
    report = "### Version\n```\nTerraform v1.9.8\non linux_arm64\n+ provider example.com/x/time v0.9.1\n```\n"
    store = stored(tmp_path, {"issue.md": report + log_text("1.9.8-panic-console.txt")})
    assert ask(store, "select version, version_from, platform from runs") == [("1.9.8", "report", "linux_arm64")]
    assert ask(store, "select name, version, version_from from plugins order by name") == [
        ("random", "3.6.3", "log"),
        ("time", "0.9.1", "report"),
    ]


@pytest.mark.parametrize(
    ("between", "is_cut"),
    [("", True), ("progress\rdone\n", False), ("Terraform v1.0.0\n", False)],
    ids=["plain", "with a line end that was not counted", "with a report that spans the cut"],
)
def test_a_big_file_shared_among_workers_equals_the_whole(tmp_path, monkeypatch, between, is_cut):
    runs = [log_text(name) for name in ("terraform-0.12.31-provider-panic.log", "1.9.8-before.log")] * 2
    stored(tmp_path, {"all.log": runs[0]})
    logs = write_logs(tmp_path / "logs", {"all.log": between.join(runs)})
    pipeline.ingest(logs, store=tmp_path / "whole", jobs=1)
    verdicts, joined = [], CutFile.joined
    monkeypatch.setattr(CutFile, "joined", lambda self: verdicts.append(joined(self)) or verdicts[-1])
    monkeypatch.setenv("ETL_CHUNK_MB", "0.05")
    assert pipeline.ingest(logs, store=tmp_path / "store", jobs=2).replaced == 1
    assert [verdict is not None for verdict in verdicts] == [is_cut]
    assert every_row(tmp_path / "store") == every_row(tmp_path / "whole")
    (logs / "all.log").rename(logs / "moved.log")
    moved = pipeline.ingest(logs, store=tmp_path / "store", jobs=2)
    assert (moved.stored, moved.known) == (0, 1)
    assert ask(tmp_path / "store", "select count(*) from locations") == [(2,)]
