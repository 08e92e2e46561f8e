"""A reply says no more than its log shows."""

import re

import pytest
from support import EXCERPTS, SAMPLES, ask, log_text, said, stored, write_logs

import pipeline


def worded(*args):
    return " ".join(said(*args).split())


def test_the_few_log_lines_of_a_crash_give_no_length():
    assert pipeline.profile(EXCERPTS / "crash-on-the-console.txt")["run"]["duration_ms"] is None


def test_a_log_without_its_start_gives_a_bound(tmp_path):
    lines = log_text("1.9.8-before.log").splitlines(keepends=True)
    logs = write_logs(tmp_path, {"whole.log": "".join(lines), "tail.log": "".join(lines[len(lines) // 2 :])})
    assert "The run took at least" in worded("profile", logs / "tail.log")
    assert "The run took 4.4 s" in worded("profile", logs / "whole.log")


def test_one_stray_stamp_leaves_a_logs_own_times_alone(tmp_path):
    lines = log_text("1.9.8-before.log").splitlines(keepends=True)
    stamped = [*lines[:40], "11:02:03.456 STDOUT terraform: time_sleep.db: Creating...\n", *lines[40:]]
    store = stored(tmp_path, {"clean.log": "".join(lines), "stamped.log": "".join(stamped)})
    (first,), (second,) = ask(store, "select duration_ms from run_overview")
    assert first == second > 4000


def test_starting_a_provider_is_no_part_of_the_init_walk():
    budget = pipeline.profile(EXCERPTS / "aws-apply-at-debug.log.xz")["budget"]
    taken = {part["phase"]: part["duration_ms"] for part in budget}
    assert taken.get("init", 0) < 1000 < 40_000 < taken["other"]


def test_a_destroys_usual_starts_of_a_provider_get_no_advice():
    assert "fewer configurations" not in worded("profile", EXCERPTS / "destroy.txt")


def test_a_walk_whose_first_line_has_no_time_is_profiled(tmp_path):
    log, count = re.subn(r"(?m)^\S+ (?=\[DEBUG\] Starting graph walk: walkApply)", "", log_text("1.9.8-before.log"))
    assert count == 1
    assert "time_sleep.cache create 2.0 s" in worded("profile", write_logs(tmp_path, {"apply.log": log}) / "apply.log")


def test_elapsed_minutes_are_no_colour_code(tmp_path):
    minutes = [1, 2, 30, 31, 39, 40]
    logs = {str(n): f"acme_db.a: Creating...\nacme_db.a: Still creating... [{n}m20s elapsed]\n" for n in minutes}
    waited = ask(stored(tmp_path, logs), "select open_ms from unfinished_vertices order by all")
    assert waited == [(n * 60_000 + 20_000,) for n in minutes]


def test_a_variables_prompt_is_no_approval():
    assert "approve" not in worded("triage", EXCERPTS / "variable-prompt.txt")


def test_an_earlier_runs_wait_is_not_where_the_file_ends():
    reply = worded("triage", EXCERPTS / "abandoned-and-then-failed.txt")
    assert "the berth is taken" in reply
    assert "Under way at the end" not in reply


def test_a_provider_that_only_lies_in_the_mirror_is_not_used(corpus_store):
    query = """select name, coalesce(providers, '') like '%aws%' from plugins join run_overview using (run_id)
        where name = 'aws' and run_overview.path = ?"""
    assert ask(corpus_store, query, str(EXCERPTS / "init-from-a-mirror.log.xz")) == [("aws", False)]


def test_a_failure_that_a_test_expects_is_no_error(corpus_store):
    query = "select outcome, errors from run_overview where path = ?"
    assert ask(corpus_store, query, str(EXCERPTS / "test-expects-a-failure.log.xz")) == [("success", 0)]


def test_parallel_go_tests_are_runs_of_their_own(tmp_path):
    steps = [
        "acme_db.a: Creating...",
        "acme_db.a: Creation complete after 1s [id=a]",
        "Apply complete! Resources: 1 added",
    ]
    log = "".join(
        f"{test} 2025-03-04T10:00:0{second}Z logger.go:66: {step}\n"
        for second, step in enumerate(steps)
        for test in ("TestEast", "TestWest")
    )
    query = "select unit, outcome, status from runs join vertices using (run_id) order by unit"
    assert ask(stored(tmp_path, {"go.txt": log}), query) == [
        ("TestEast", "success", "ok"),
        ("TestWest", "success", "ok"),
    ]


def test_a_block_behind_a_learned_prefix_is_masked_and_no_more(tmp_path):
    block = ["acme_db.a: Creating...", "acme_db.b: Creating...", "password: |", "  yamlsecretvalue", "Error: Boom"]
    logs = write_logs(tmp_path, {"block.txt": "".join(f"agent-7> {line}\n" for line in block)})
    assert said("redact", logs / "block.txt").splitlines()[3:] == ["agent-7>   [masked]", "agent-7> Error: Boom"]

    redacted = said("redact", EXCERPTS / "heredoc-behind-prefix.txt")
    assert redacted == (EXCERPTS / "heredoc-behind-prefix.txt").read_text("utf-8").replace("hunter2hunter2", "[masked]")


def test_unlike_logs_are_parsed_together_at_the_first_try(tmp_path, monkeypatch):
    """A batch that trips a bug is halved until it passes, which gives the right rows many times slower."""
    monkeypatch.setattr("pipeline.ingestion.parser.halved", lambda sources: pytest.fail("The batch was halved."))
    logs = {
        "learned.txt": "agent-7> acme_db.a: Creating...\nagent-7> acme_db.b: Creating...\n",
        "masked.txt": "acme_db.a: Creating...\npassword = hunter2\n",
        "log.txt": (SAMPLES / "terraform-1.15.5-provider-panic.log").read_text("utf-8"),
    }
    assert len(pipeline.triage(write_logs(tmp_path, logs))["runs"]) == 3


PLAN = """Terraform will perform the following actions:

  # acme_vm.a is tainted, so must be replaced
-/+ resource "acme_vm" "a" {
    }

Plan: 1 to add, 0 to change, 1 to destroy.
"""
ACME = "terraform-provider-acme_v1.2.0"
BANNER = "2025-03-01T07:30:00.100Z [INFO]  Terraform version: 1.9.8\n"
STARTED = f"2025-03-01T07:30:00.200Z [DEBUG] provider: plugin started: path={ACME} pid=7\n"
EXITED = f"2025-03-01T07:30:09.000Z [DEBUG] provider: plugin process exited: path={ACME} pid=7"


def triage(tmp_path, log):
    return worded("triage", write_logs(tmp_path, {"run.log": log}) / "run.log")


def from_acme(second, text):
    return f"2025-03-01T07:30:0{second}.000Z [DEBUG] provider.{ACME}: {text}\n"


def request(second, name):
    return from_acme(second, f"[DEBUG] Acme API Request Details:\nPOST /v1/{name} HTTP/1.1")


def test_a_plan_that_was_not_approved_is_not_told_as_a_plan(tmp_path):
    reply = triage(tmp_path, PLAN + "  Terraform will perform the actions described above.\n\nApply cancelled.\n")
    assert reply.startswith("Apply was stopped before any change. Its plan had 1 to add, 0 to change, 1 to destroy")


def test_ctrl_c_on_the_line_of_a_prompt_is_an_interrupt(tmp_path):
    log = "var.size\n  Enter a value: Interrupt received.\nPlease wait for Terraform to exit or data loss may occur.\n"
    assert triage(tmp_path, log).startswith("The run was interrupted")


def test_a_failed_replacement_says_that_the_old_object_is_gone(tmp_path):
    destroyed = "acme_vm.a: Destroying... [id=1]\nacme_vm.a: Destruction complete after 2s\nacme_vm.a: Creating...\n"
    failed = "╷\n│ Error: no space\n│ \n│   with acme_vm.a,\n╵\n"
    assert "1 replacement destroyed the old object" in triage(tmp_path, PLAN + destroyed + failed)
    assert "destroyed the old object" not in triage(tmp_path, PLAN + "acme_vm.a: Destroying... [id=1]\n" + failed)
    dependent = '  # acme_dns.b will be created\n  + resource "acme_dns" "b" {\n    }\n\nPlan: 2 to add'
    reply = triage(tmp_path, PLAN.replace("Plan: 1 to add", dependent) + destroyed + failed)
    assert reply.index("Failed (1)") < reply.index("destroyed the old object") < reply.index("Never started (1)")


def test_a_call_is_not_still_open_once_its_provider_has_been_closed(tmp_path):
    log = BANNER + STARTED + request(1, "vms")
    assert "API calls that had not ended" in triage(tmp_path, log)
    assert "API calls that had not ended" not in triage(tmp_path, log + EXITED + "\n")


def test_an_error_is_not_put_down_to_a_call_that_was_answered_after_it(tmp_path):
    refused = from_acme(2, "[DEBUG] Acme API Response Details:\nHTTP/1.1 400 Bad Request")
    failed = '2025-03-01T07:30:03.500Z [ERROR] vertex "acme_vm.a" error: creating VM: status 400\n'
    log = BANNER + request(1, "first") + refused + request(3, "second") + failed + refused.replace(":02.", ":04.")
    assert "POST /v1/first at line 2, which got status 400" in triage(tmp_path, log)


def test_a_provider_that_gives_up_has_its_last_words_quoted(tmp_path):
    gave_up = from_acme(8, "2025/03/01 07:30:08 [ERROR] no such service")
    reply = triage(tmp_path, BANNER + STARTED + gave_up + EXITED + ' error="exit status 1"\n')
    assert 'after it logged "no such service"' in reply
