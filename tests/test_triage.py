"""Near matches, marks, and the replies built on them."""

import shutil

import pytest
from reports import ACME, CTY, NIL, READ, SDK, SERVER, inconsistent, report, triaged, worded
from support import SAMPLES, ask, every_row, log_text, stored

import pipeline
from pipeline.settings import SIGNATURE_RULES


@pytest.fixture(scope="module")
def original(etl, tmp_path_factory):
    """One bug in three releases, marked as fixed in 0.10.0, and two other bugs."""
    logs = {version: report(NIL, READ, version) for version in ("0.9.0", "0.10.0-rc1", "0.10.0")}
    logs["other"] = report(NIL, [f"{ACME}/acme.resourceDiskCreate", *SERVER], file="disk.go")
    store = stored(tmp_path_factory.mktemp("history"), logs | {"core": log_text("terraform-1.5.7-core-panic.log")})
    ((panic_id,),) = ask(store, "select panic_id from panics where program_version = '0.9.0'")
    etl("mark", panic_id[:8], "--issue", "https://example.com/issues/7", "--fixed-in", "v0.10.0", store=store)
    return store, panic_id


@pytest.fixture
def history(original, tmp_path):
    store, panic_id = original
    return shutil.copytree(store, tmp_path / "store", symlinks=True), panic_id


def test_many_crashes_in_one_file_are_one_report(tmp_path):
    log = log_text("terraform-1.5.7-core-panic.log") * 3
    store = stored(tmp_path, {"appended.log": log})
    assert ask(store, "select reports, runs from crash_signatures") == [(1, 3)]
    (crash,) = triaged(tmp_path, log, store)["crashes"]
    assert (crash["occurrences"], crash["known"]["reports"]) == (3, 0)


def test_versions_are_in_release_order_and_a_fixed_one_is_a_regression(history):
    store, _ = history
    assert ask(store, "select first_version, last_version, fixed_in from crash_signatures limit 1") == [
        ("0.9.0", "0.10.0", "0.10.0")
    ]
    assert ask(store, "select version, is_first from crashes_by_version where signature like 'flatten%'") == [
        ("0.9.0", True),
        ("0.10.0-rc1", False),
        ("0.10.0", False),
    ]
    assert ask(store, "select program_version, issue from regressions") == [("0.10.0", "https://example.com/issues/7")]


def test_triage_says_whether_a_version_has_the_fix_and_changes_nothing(etl, history, tmp_path):
    store, _ = history
    before = sorted(store.rglob("*"))
    assert "does not have the fix" in etl("triage", "-", store=store, input=report(NIL, READ, "0.9.5")).stdout
    (crash,) = triaged(tmp_path, report(NIL, READ, "0.11.0"), store)["crashes"]
    assert (crash["known"]["reports"], crash["known"]["has_fix"], crash["similar"]) == (3, True, [])
    assert crash["frames"][0]["url"] == f"https://{ACME}/blob/v0.11.0/acme/widget.go#L10"
    assert sorted(store.rglob("*")) == before


def test_near_matches_are_offered_and_not_merged(history, tmp_path):
    store, _ = history
    core = log_text("terraform-1.5.7-core-panic.log")
    cut = (
        "panic: value is null\n\ngoroutine 1 [running]:\n"
        + core[core.index(CTY) : core.index("github.com/hashicorp/terraform/internal/configs.")]
    )
    flatten = "flattenRules: nil pointer dereference"
    for text, signature in [
        (report("", READ), flatten),
        (report(NIL, [f"{ACME}/acme.convertPolicy", *READ[1:]]), flatten),
        (cut, "cty.Value.AsString < decodeRequiredProvidersBlock: value is null"),
    ]:
        (crash,) = triaged(tmp_path, text, store)["crashes"]
        assert crash["known"]["reports"] == 0
        assert [(match["signature"], 0.7 <= match["score"] < 1) for match in crash["similar"]] == [(signature, True)]


def test_a_mark_survives_new_rules_which_the_store_keeps(etl, history, tmp_path):
    store, panic_id = history
    (tmp_path / "rules.toml").write_text(SIGNATURE_RULES.read_text().replace("drop = [", "drop = ['flattenRules',"))
    etl("rebuild", "--rules", tmp_path / "rules.toml", store=store)
    etl("rebuild", store=store)
    (crash,) = triaged(tmp_path, report(NIL, READ), store)["crashes"]
    assert (crash["signature"], crash["known"]["fixed_in"]) == ("resourceWidgetRead: nil pointer dereference", "0.10.0")

    marks = "select issue, fixed_in from crash_signatures limit 1"
    etl("mark", panic_id, "--fixed-in", "0.11.0", store=store)
    assert ask(store, marks) == [("https://example.com/issues/7", "0.11.0")]
    etl("mark", panic_id, "--remove", store=store)
    assert ask(store, marks) == [(None, None)]


def test_bad_ids_versions_and_rules_change_nothing(etl, history, tmp_path):
    store, panic_id = history
    stored(tmp_path, {"two": log_text("terraform-1.5.7-core-panic.log") * 2})
    ((twice,),) = ask(store, "select source_id from sources where path like '%two'")
    (tmp_path / "bad.toml").write_text(SIGNATURE_RULES.read_text().replace("drop = [", "drop = ['(',"))
    before = every_row(store)
    for command, message in [
        (["mark", "zzz", "--fixed-in", "1.0.0"], "No panic has an id"),
        (["mark", twice, "--fixed-in", "1.0.0"], "ambiguous"),
        (["mark", panic_id, "--fixed-in", "soon"], "not a version"),
        (["show", twice], "ambiguous"),
        (["rebuild", "--rules", tmp_path / "bad.toml"], "bad pattern"),
    ]:
        done = etl(*command, store=store, check=False)
        assert done.returncode == 1 and message in done.stderr
    assert every_row(store) == before


def test_with_no_store_a_kill_and_a_plain_error_are_explained(etl, tmp_path):
    killed = etl("triage", SAMPLES / "terraform-0.13.7-provider-killed.log", cwd=tmp_path).stdout
    assert "died without a stack trace" in killed and "out of memory" in killed and "time_sleep.media" in killed
    failed = etl("triage", "-", cwd=tmp_path, input="Error: Invalid index\n\n  with acme_widget.a,\n").stdout
    assert "failed: 1 error" in failed and "Resource: acme_widget.a" in failed
    assert list(tmp_path.iterdir()) == []


def test_show_adds_the_lines_around_a_stored_crash(etl, sample_store):
    ((panic_id, line_no),) = ask(sample_store, "select panic_id, line_no from panics where program_version = '3.9.0'")
    for name in (panic_id, panic_id[:7]):
        shown = etl("show", name, store=sample_store).stdout
        assert "Culprit: random_id.token" in shown
        assert f"> {line_no:>6}  2026" in shown


def test_markdown_cannot_be_broken_out_of(etl, tmp_path):
    reply = etl(
        "triage", "-", "--format", "markdown", cwd=tmp_path, input=report("panic: a ``` @team <b>", READ)
    ).stdout
    assert "````text\na ``` @team <b>\n" in reply
    assert "Signature: ```` flattenRules: a ``` @team <b> ````" in reply


def test_a_moved_or_otherwise_called_fault_is_likely_known_and_other_bugs_are_not(tmp_path):
    def parsed(line, caller):
        client = ("github.com/example/acme-go.Parse", f"github.com/example/acme-go@v0.8.1/parse.go:{line}")
        return report(NIL, [client, f"{ACME}/acme.{caller}"])

    def service(package, function, version):
        return report(NIL, [f"{ACME}/internal/service/{package}.{function}"], version)

    def raced(top, caller):
        return report("fatal error: concurrent map writes", [top, f"{ACME}/acme.{caller}"])

    logger = "github.com/hashicorp/terraform-plugin-log/tflog.SetField"
    known = [
        raced(logger, "a"),
        raced("maps.Copy", "a"),
        parsed(12, "diskCreate"),
        report(NIL, READ),
        service("disks", "itemRead", "1.0.0"),
    ]
    store = stored(tmp_path, {str(n): text for n, text in enumerate([*known, report(NIL, [CTY, f"{ACME}/acme.a"])])})
    for text, reason in [
        (parsed(12, "diskRead"), "under another caller"),
        (service("walls", "flattenRules", "2.0.0"), "in a package that moved"),
        (raced(logger, "b"), "under another caller"),
        (raced("maps.Copy", "b"), None),
        (parsed(90, "diskRead"), None),  # Another line of one build.
        (service("walls", "flattenRules", "1.0.0"), None),  # Both are in one release.
        (service("nets", "itemRead", "2.0.0"), None),  # A sibling.
        (report(NIL, [CTY, f"{ACME}/acme.b"]), None),  # Each misuses a shared library.
    ]:
        findings = triaged(tmp_path, text, store)
        (crash,) = findings["crashes"]
        assert (crash["is_likely_known"], crash["known"]["reports"]) == (reason is not None, 0)
        assert (reason or "No other report") in worded(findings)


def test_only_the_programs_own_frame_is_linked(tmp_path):
    sdk = (SERVER[0], f"{SDK}/v2@v2.34.0/helper/schema/resource.go:818")
    unsure = ("github.com/example/calls/v2.invoke", "github.com/example/calls/v2@v2.1.0/invoke.go:8")
    findings = triaged(tmp_path, report(NIL, [unsure, sdk]))
    (crash,) = findings["crashes"]
    assert [frame["url"] for frame in crash["frames"]] == [
        None,
        f"https://{SDK}/blob/v2.34.0/helper/schema/resource.go#L818",
    ]
    assert "Source:" not in worded(findings)
    assert triaged(tmp_path, report(NIL, [sdk]))["crashes"][0]["is_generic"]


OLD_HOME = "github.com/terraform-providers/terraform-provider-acme/acme.read"


@pytest.mark.parametrize(
    ("text", "repository"),
    [
        (report(NIL, [OLD_HOME]).replace("acme", "aws"), "hashicorp/terraform-provider-aws"),
        (report(NIL, [OLD_HOME]).replace("acme", "google-beta"), "hashicorp/terraform-provider-google"),
        (report(NIL, [(OLD_HOME, f"/go/src/{ACME}/acme/a.go:1")]), "example/terraform-provider-acme"),
        (report(NIL, [OLD_HOME]), None),
        (
            report(NIL, SERVER) + f"\ngoroutine 1 [select]:\nmain.main()\n\t{ACME}/main.go:9\n",
            "example/terraform-provider-acme",
        ),
    ],
)
def test_the_tracker_is_the_one_that_takes_reports_today(tmp_path, text, repository):
    (crash,) = triaged(tmp_path, text)["crashes"]
    assert crash["tracker"] == (repository and f"https://github.com/{repository}/issues")


def test_a_stores_rules_may_name_another_tracker(etl, history, tmp_path):
    rules = SIGNATURE_RULES.read_text("utf-8").replace(
        "trackers = [", "trackers = [['example/.*', 'https://a.example'],"
    )
    (tmp_path / "rules.toml").write_text(rules, "utf-8")
    etl("rebuild", "--rules", tmp_path / "rules.toml", store=history[0])
    assert triaged(tmp_path, report(NIL, READ), history[0])["crashes"][0]["tracker"] == "https://a.example"


def test_a_reporter_is_asked_only_for_what_helps_and_what_they_have(tmp_path):
    crash = report("fatal error: out of memory", [*READ, ("runtime.goexit", "runtime/asm_386.s:1")], version="x")
    narrow = worded(triaged(tmp_path, f"OpenTofu v1.8.0\n\n{crash}"))
    assert "32-bit" in narrow and "`tofu version`" in narrow
    assert [text for text in ("memory limit", "terraform version", "etl ") if text in narrow] == []
    wide = worded(triaged(tmp_path, crash.replace("386", "amd64")))
    assert "memory limit" in wide and "32-bit" not in wide


def test_a_mark_on_an_error_follows_it_through_growth_and_new_rules(etl, tmp_path):
    log = inconsistent("acme_net.a", ".zone") + inconsistent("acme_disk.a", ".size")
    store = stored(tmp_path, {"grows": log})
    ((error_id,),) = ask(store, "select error_id from error_reports where resource_type = 'acme_disk'")
    etl("mark", error_id, "--issue", "https://example.com/issues/3", "--fixed-in", "1.1.0", store=store)
    (tmp_path / "logs" / "grows").write_text(log + inconsistent("acme_disk.b", ".zone"), "utf-8")
    pipeline.ingest(tmp_path / "logs", store=store)
    rules = SIGNATURE_RULES.read_text("utf-8").replace("particular_rewrites = [", "particular_rewrites = [['z', 'Z'],")
    (tmp_path / "rules.toml").write_text(rules, "utf-8")
    etl("rebuild", "--rules", tmp_path / "rules.toml", store=store)

    ((signature, example_id),) = ask(
        store, "select signature, example_id from error_signatures where known_by = 'mark'"
    )
    assert signature.endswith("| acme_disk | .siZe") and example_id != error_id
    reply = worded(triaged(tmp_path, inconsistent("acme_disk.other", ".size"), store))
    assert f". It belongs in https://{ACME}/issues" in reply
    assert "fixed in 1.1.0. This version does not have the fix" in reply
    shown = etl("show", example_id, store=store).stdout
    assert "Tracked in https://example.com/issues/3" in shown and f"Signature: {signature}" in shown


def test_thousands_of_crashes_and_errors_give_a_short_reply(tmp_path):
    words = [f"{n:o}".translate(str.maketrans("01234567", "abcdefgh")) for n in range(1000)]
    crashes = [report(NIL, [f"{ACME}/acme.{word}"]).replace("ine 7", f"ine {n + 2}") for n, word in enumerate(words)]
    errors = [f"╷\n│ Error: bad {word}\n│\n│   with acme_disk.{word},\n╵\n" for word in words]
    findings = triaged(tmp_path, "".join([*errors, *crashes]))
    assert len(findings["crashes"]) == len(findings["errors"]) == 1000
    assert len(worded(findings).splitlines()) < 100
