"""What a run changed and warned of: in the tables, in the views across runs, and in its reply."""

import json

import pytest
from support import PLANS, ask, held_open, log_text, said, stored, write_logs

import pipeline

FORMS = ["plain", "colour", "compact", "json", "trace", "trace-and-console"]
# As `terraform show -json` lists the plan of tests/plans/terraform-1.15.5-plain.log.xz.
DESTRUCTIVE = [
    ('module.canary["back\\\\slash \\"q\\""].random_pet.this', "delete", "delete_because_no_module"),
    ("null_resource.relay", "replace", "replace_triggered_by"),
    ("null_resource.search[2]", "delete", "delete_because_count_index"),
    ("random_id.gateway", "replace", "cannot_update"),
    ("random_pet.ingest", "delete", "delete_because_no_resource_config"),
    ("random_pet.media", "replace", "tainted"),
    ("random_pet.portal", "replace", "requested"),
]


@pytest.fixture(scope="module")
def plans(shared_store):
    with held_open(shared_store("plans", PLANS)) as store:
        yield store


def rows(store, name, columns, table="changes", where="true"):
    source = "select source_id from sources where parse_filename(path) = ?"
    query = f"select {columns} from {table} where source_id = ({source}) and {where}"
    return ask(store, f"{query} order by all", f"{name}.log.xz")


def diff(address, words, *body):
    kind, name = address.split(".")[-2:]
    lines = "".join(f"      {line}\n" for line in body)
    return f'  # {address} {words}\n  ~ resource "{kind}" "{name}" {{\n{lines}    }}\n\n'


def plan(*diffs, summary="0 to add, 1 to change, 0 to destroy"):
    return f"Terraform will perform the following actions:\n\n{''.join(diffs)}Plan: {summary}.\n"


def stamped(text, day):
    return "".join(
        f"2025-03-{day:02}T10:00:{at % 60:02}.1234567Z {line}\n" for at, line in enumerate(text.splitlines())
    )


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_plan_gives_each_change_once(plans, form):
    columns = "address, action, moved_from, is_import"
    found = rows(plans, f"terraform-1.15.5-{form}", columns)
    assert len(found) == 16
    assert found == rows(plans, "terraform-1.15.5-plain", columns)
    if form != "trace":
        where = "action in ('delete', 'replace')"
        assert rows(plans, f"terraform-1.15.5-{form}", "address, action, reason", where=where) == DESTRUCTIVE
        assert rows(plans, f"terraform-1.15.5-{form}", "to_add, to_change, to_destroy", "runs") == [(9, 2, 7)]
        assert rows(plans, f"terraform-1.15.5-{form}", "sum(occurrences)", "warnings") == [(5,)]


def test_no_recorded_plan_differs_from_its_summary(plans):
    assert ask(plans, "select count(*) from runs where to_add > 0")[0][0] > 20
    assert ask(plans, "from problems where kind = 'cut_plan'") == []


@pytest.mark.parametrize("release", ["terraform-0.11.14", "terraform-0.12.31", "terraform-1.5.7", "opentofu-1.11.5"])
def test_what_forces_a_replacement_is_named_in_every_era(plans, release):
    assert rows(plans, f"{release}-plain", "forced_by", where="resource_type = 'random_id'") == [(["byte_length"],)]


def test_a_deprecation_has_one_signature_in_the_console_the_stream_and_the_log(plans):
    for form in ("plain", "json", "trace"):
        found = rows(
            plans, f"terraform-1.15.5-{form}", "signature, sum(occurrences) over ()", "warnings", "summary ^@ 'A'"
        )
        assert set(found) == {("Attribute Deprecated | random_string | number", 3)}


def test_drift_is_no_change(plans):
    assert rows(plans, "terraform-1.15.5-plain", "address, action", "drifts") == [("local_file.web", "delete")]
    assert rows(plans, "terraform-1.15.5-refresh-only", "action", where="action <> 'move'") == []


def test_a_failed_apply_says_what_became_of_each_change(plans):
    results = dict(rows(plans, "terraform-1.15.5-failed-apply", "address, result"))
    assert [results[name] for name in ("random_pet.ingest", "null_resource.edge", "null_resource.api")] == [
        *("applied", "failed", "not_started")
    ]
    assert rows(plans, "terraform-0.12.31-failed-apply", "address", where="result = 'failed'") == [
        ("null_resource.vault",)
    ]
    reply = said("triage", PLANS / "terraform-1.15.5-failed-apply.log.xz")
    assert reply.startswith("Apply failed: 1 error, 11 of 14 changes made")
    assert "Never started (1)\n  - null_resource.api (create)" in reply


def test_a_saved_plans_apply_gives_what_it_did(tmp_path):
    steps = ["a: Destroying...", "a: Destruction complete after 1s", "a: Creating...", "a: Creation complete after 2s"]
    steps += ["b (deposed object 1f): Destroying...", "b: Destruction complete after 0s", "c: Modifying... [id=c]"]
    store = stored(tmp_path, {"apply.txt": "".join(f"acme_db.{step}\n" for step in steps)})
    assert ask(store, "select address, action, is_deposed, result from changes order by 1") == [
        ("acme_db.a", "replace", False, "applied"),
        ("acme_db.b", "delete", True, "applied"),
        ("acme_db.c", "update", False, "in_flight"),
    ]
    assert ask(store, "select to_add, added, changed, destroyed from runs") == [(None, 1, 0, 2)]


def test_only_top_level_names_are_kept(tmp_path):
    body = [
        '  id = "a"',
        "~ rule {",
        "    ~ port = 1 -> 2 # forces replacement",
        "  }",
        "~ tags = {",
        '    + "a" = "b {"',
    ]
    body += [
        "  }",
        "~ text = <<-EOT",
        "    ~ decoy = 1 # forces replacement",
        "  EOT",
        "- zones = [",
        '    - "z",',
        "  ]",
    ]
    lines = plan(diff("acme_db.a", "must be replaced", *body)).splitlines()
    forms = {
        "as printed": lines,
        "without indents": [line.strip() for line in lines],
        "as a Markdown diff": [
            f"!{line.replace('~', '', 1)}" if line.startswith("      ~") and "EOT" not in line else line
            for line in lines
        ],
    }
    store = stored(tmp_path, {form: "\n".join(lines) for form, lines in forms.items()})
    query = "select parse_filename(path), changed_attributes, forced_by from changes join sources using (source_id)"
    assert sorted(ask(store, query)) == [(form, ["rule", "tags", "text", "zones"], ["rule"]) for form in sorted(forms)]


def test_a_cut_plan_gives_its_rows_and_a_problem(tmp_path):
    text = plan(
        diff("acme_db.a", "will be updated in-place", "~ size = 1 -> 2"), summary="0 to add, 3 to change, 0 to destroy"
    )
    store = stored(tmp_path, {"plan.txt": text})
    assert ask(store, "select address, to_change, kind from changes, runs, problems") == [("acme_db.a", 3, "cut_plan")]
    assert "some of its lines are missing" in said("triage", tmp_path / "logs" / "plan.txt")


def test_a_reporters_list_and_another_programs_warning_are_not_terraforms(tmp_path):
    report = "### Affected resources\n\n- acme_db.main\n\n```\nacme_db.main: Creating...\n"
    report += "Warning: Permanently added 'git' to the list of known hosts.\nCloning...\n```\n"
    store = stored(tmp_path, {"report.md": report})
    assert ask(store, "select action from changes") == [("create",)]
    assert ask(store, "from warnings") == []


def test_the_views_answer_across_runs_and_stacks(tmp_path):
    always = diff("acme_db.a", "will be updated in-place", "~ policy = 1 -> 2")
    once = diff("acme_db.b", "will be updated in-place", "~ size = 1 -> 2")
    warning = (
        '\nWarning: Argument is deprecated\n\n  on main.tf line 4, in resource "acme_db" "a":\n   4:   wet = true\n'
    )
    destroy = "acme_db.old: Destroying... [id=1]\nacme_db.old: Destruction complete after 1s\n"
    nights = [
        ("db", plan(always, once)),
        ("net", plan(once)),
        ("db", plan(always) + warning),
        ("db", plan(always, once)),
    ]
    for day, (stack, text) in enumerate([*nights, ("net", destroy)], 1):
        logs = write_logs(tmp_path / str(day), {"run.txt": stamped(text, day)})
        pipeline.ingest([logs], store=tmp_path / "store", labels={"stack": stack, "user": "ci", "build": str(day)})
    store = tmp_path / "store"
    assert ask(
        store, "select stack, address, plans, changed_attributes, day(first_seen_at) from recurring_changes"
    ) == [("stack=db", "acme_db.a", 3, ["policy"], 1)]
    assert ask(
        store, "select day(seen_at), run_labels from change_history where action = 'delete' and result = 'applied'"
    ) == [(5, "build=5, stack=net, user=ci")]
    assert ask(store, "select signature, stacks from warning_signatures where is_deprecation") == [
        ("Argument is deprecated | acme_db | wet", ["stack=db"])
    ]


def test_many_alike_share_a_line_and_the_markdown_fits_a_comment(tmp_path):
    alike = [diff(f"module.dns.acme_record.r{n}", "will be destroyed") for n in range(30)]
    logs = write_logs(tmp_path, {"alike.txt": plan(*alike, summary="0 to add, 0 to change, 30 to destroy")})
    reply = said("triage", logs / "alike.txt")
    assert reply.startswith("Plan: 0 to add, 0 to change, 30 to destroy")
    assert "  - 30 of acme_record in module.dns, such as acme_record.r0" in reply

    wide = plan(*(diff(f"acme_t{n}.{'x' * 300}", "will be destroyed") for n in range(60)))
    write_logs(tmp_path, {"wide.txt": f"$ terraform plan\n{wide}" * 8})
    markdown = said("triage", logs / "wide.txt", "--format", "markdown")
    assert markdown.startswith("### 8 runs") and markdown.endswith("has all of it.\n")
    assert 30_000 < len(markdown) < 65_536


def test_a_reply_names_deposed_moved_imported_and_vanished_objects(tmp_path):
    drift = "Note: Objects have changed outside of Terraform\n\n" + diff("acme_vm.gone", "has been deleted")
    changes = plan(
        diff("acme_vm.old", "(deposed object 1f2e3d4c) will be destroyed"),
        diff("acme_vm.d", "will be updated in-place\n  # (moved from acme_vm.c)", "~ size = 1 -> 2"),
        diff("acme_vm.e", 'will be updated in-place\n  # (imported from "vm-5")', '~ zone = "a" -> "b"'),
        summary="1 to import, 0 to add, 2 to change, 1 to destroy",
    )
    reply = said("triage", write_logs(tmp_path, {"plan.txt": drift + changes}) / "plan.txt")
    assert [line.removeprefix("  - ") for line in reply.splitlines() if line.startswith("  - ")] == [
        "acme_vm.old: an old object, left over from a replacement",
        "acme_vm.d: size; moved from acme_vm.c",
        "acme_vm.e: zone; imported first",
        "acme_vm.gone: deleted",
    ]


def test_changed_outputs_alone_count_as_no_changes_only_if_the_plans_start_is_shown(tmp_path):
    ending = 'Changes to Outputs:\n  + ip = "10.0.0.1"\n\nSaved the plan to: tfplan\n'
    store = stored(tmp_path, {"cut.txt": ending, "whole.txt": f"acme_vm.a: Refreshing state... [id=1]\n\n{ending}"})
    query = "select parse_filename(path), to_destroy from runs join sources using (source_id) order by all"
    assert ask(store, query) == [("cut.txt", None), ("whole.txt", 0)]


def test_an_apply_whose_log_shows_no_results_is_not_called_a_plan(tmp_path):
    log = """\
2025-03-01T07:29:58.093Z [INFO]  OpenTofu version: 1.11.5
2025-03-01T07:29:58.094Z [INFO]  CLI args: []string{"tofu", "apply", "-auto-approve"}
2025-03-01T07:30:33.799Z [DEBUG] Starting graph walk: walkPlan
2025-03-01T07:30:38.825Z [DEBUG] Starting graph walk: walkApply
2025-03-01T07:30:39.258Z [INFO]  Starting apply for acme_topic.mail
2025-03-01T07:30:39.259Z [DEBUG] acme_topic.mail: applying the planned Create change
2025-03-01T07:30:41.630Z [DEBUG] provider: plugin exited
"""
    reply = said("triage", write_logs(tmp_path, {"debug.log": log}) / "debug.log")
    assert reply.startswith("Apply logged no error\n")
    assert "Not shown to be finished (1)\n  - acme_topic.mail (create)" in reply


def test_a_job_opens_with_a_line_for_each_run_that_matters(tmp_path):
    error = [
        "Error: registry returned 503",
        "",
        "  with terraform_data.deploy,",
        '  on main.tf line 5, in resource "a" "b":',
    ]
    units = {
        "web": ["Terraform has been successfully initialized!", "terraform_data.deploy: Creating...", *error],
        "db": ["Apply complete! Resources: 0 added, 0 changed, 0 destroyed."],
    }
    job = "".join(f"10:00:01.000 STDOUT [{unit}] terraform: {line}\n" for unit in ("db", "web") for line in units[unit])
    assert said("triage", write_logs(tmp_path, {"job.txt": job}) / "job.txt").splitlines()[:4:1] == [
        "2 runs: 1 failed, 1 succeeded",
        "=============================",
        "  - web: failed, main.tf:5 terraform_data.deploy: registry returned 503",
        "  - db: apply complete, 0 added, 0 changed, 0 destroyed",
    ]


def test_show_prints_the_diagnostic_and_not_the_trace_around_the_error(tmp_path):
    log = log_text("1.9.8-before.log").partition("Apply complete")[0]
    noise = '2026-12-25T12:45:13.000Z [TRACE] vertex "root": visit complete\n'
    log += '2026-12-25T12:45:13.000Z [ERROR] vertex "time_sleep.db" error: no room\n' + noise * 30
    log += f"╷\n│ Error: no room\n│ \n{noise}│   with time_sleep.db,\n│ \n│ The shelf is full.\n╵\n"
    lines = said("show", "latest", "--store", stored(tmp_path, {"apply.log": log})).partition("Log lines")[2]
    assert "│ Error: no room" in lines and "The shelf is full." in lines
    assert "TRACE" not in lines


def test_a_plan_shown_as_json_is_skipped_or_masked(tmp_path):
    shown = {"format_version": "1.2", "terraform_version": "1.9.8", "variables": {"db": {"value": "walrus"}}}
    line = json.dumps(shown, separators=(",", ":"))
    store = stored(tmp_path, {"a.json": line, "b.json": json.dumps(shown, indent=2), "job.txt": f"{plan()}{line}\n"})
    reasons = ask(store, "select reason from sources where status = 'skipped'")
    assert len(reasons) == 2 and all("`terraform show -json`" in reason for (reason,) in reasons)
    assert ask(store, "select count(*) filter (contains(text, 'walrus')), count(*) from lines") == [(0, 4)]
