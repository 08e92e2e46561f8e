"""A bug report mixes Terraform's output with the reporter's own words, and often has only a piece of that output."""

import pytest
from reports import SERVER, error, report, triaged, worded
from support import ask, stored

import pipeline

ON = '\n\n  on main.tf line 3, in resource "acme_vm" "a":\n   3: resource "acme_vm" "a" {\n'
MENTION = "After that, `terraform apply` fails:\n\n"
LIST = "Error applying plan:\n\n1 error(s) occurred:\n\n* acme_vm.a: Error creating VM: no space\n"
APPLIED = "acme_vm.a: Creating...\nacme_vm.a: Creation complete after 3s [id=1]\nApply complete! Resources: 1 added\n"

WITH_PROSE_BELOW = {
    "a chain of causes ends with its excerpt": "Error: creating VM: no space" + ON + "\nThe disk is new, though.\n",
    "a reporter says I": MENTION + "Error: No space\n\nThe disk is new,\nand I have tried twice.\n",
    "a reporter says my": MENTION + "Error: No space\n\nMy main.tf:\n",
    "indented code ends": MENTION + "    Error: No space\n\nThe disk is new, though.\n",
    "a fence closes": MENTION + "```\nError: No space\n```\n\nThe disk is new, though.\n",
}
# Each piece of output, with the address and summary of its error.
PIECES = {
    "Error: no space": (None, "no space"),
    "acme_vm.a: Error creating VM: no space": ("acme_vm.a", "Error creating VM: no space"),
    "* Error waiting for VM (1): no space": (None, "Error waiting for VM (1): no space"),
    "Cycle: acme_vm.a, acme_vm.b": (None, "Cycle: acme_vm.a, acme_vm.b"),
    "Error locking state: the lock is held": (None, "Error locking state: the lock is held"),
    "ERROR Error: timeout while waiting for state to become 'up'": (
        None,
        "timeout while waiting for state to become 'up'",
    ),
    "Error while installing example/acme v1.2.0: no space": (None, "Failed to install provider"),
    "ERRO[0011] Error processing module at '/a/terragrunt.hcl'": (
        None,
        "Error processing module at '/a/terragrunt.hcl'",
    ),
    "  message: 'update failed: failed to update the resource: [{0\n    no space  []}]'": (None, "no space"),
}


@pytest.mark.parametrize("text", WITH_PROSE_BELOW.values(), ids=WITH_PROSE_BELOW)
def test_a_reporters_words_are_no_part_of_an_error(tmp_path, text):
    (found,) = triaged(tmp_path, text)["errors"]
    assert found["detail"] is None


def test_an_error_with_a_title_keeps_its_detail(tmp_path):
    text = "Error: Invalid index" + ON + "\nThe given key does not identify an element.\n\nAny ideas?\n"
    (found,) = triaged(tmp_path, text)["errors"]
    assert found["detail"] == "The given key does not identify an element."


def test_a_piece_of_an_error_is_read_in_a_report_about_terraform(tmp_path):
    store = stored(tmp_path, {f"{n}.md": f"{MENTION}```\n{piece}\n```\n" for n, piece in enumerate(PIECES)})
    rows = ask(store, "select address, summary from errors join sources using (source_id) order by path")
    assert rows == list(PIECES.values())


def test_a_bare_error_in_any_other_text_is_not_terraforms(tmp_path):
    with pytest.raises(pipeline.EtlError, match="no Terraform or OpenTofu output"):
        triaged(tmp_path, "After that, `make` fails:\n\nError: no space\n* Error waiting for VM (1): no space\n")


def test_output_that_a_reporter_expected_is_no_run(tmp_path):
    wish = f"### Expected Behavior\n```\n{APPLIED}```\n"
    findings = triaged(tmp_path, f"{wish}### Actual Behavior\n```\n{LIST}```\n")
    assert [run["outcome"] for run in findings["runs"]] == ["error"]
    assert not findings["changes"]


def test_a_long_run_below_a_scripts_comment_is_real(tmp_path):
    work = "".join(f"acme_vm.b[{n}]: Creating...\nacme_vm.b[{n}]: Creation complete after 1s\n" for n in range(30))
    findings = triaged(tmp_path, f"# Expected result: 31 machines\n{work}{APPLIED}")
    assert ([run["outcome"] for run in findings["runs"]], len(findings["changes"])) == (["success"], 31)


def test_another_programs_list_does_not_fail_a_finished_apply(tmp_path):
    findings = triaged(tmp_path, APPLIED + "* Error uploading the report: no space\n")
    assert [run["outcome"] for run in findings["runs"]] == ["success"]


def test_a_provisioners_output_may_speak_in_the_first_person(tmp_path):
    detail = "Error running command './check': exit status 1. Output: I cannot reach the host"
    (found,) = triaged(tmp_path, f"Error: local-exec provisioner error{ON}\n{detail}\n")["errors"]
    assert found["detail"] == detail


def test_a_failure_under_the_wrong_heading_still_counts(tmp_path):
    assert len(triaged(tmp_path, f"### Expected Behavior\n```\n{LIST}```\n")["errors"]) == 1


def test_two_lists_that_say_different_things_of_one_resource_are_two_runs(tmp_path):
    def errors_by_run(second):
        findings = triaged(tmp_path, f"```\n{LIST}```\nAnd again:\n```\n{second}```\n")
        return [sum(one["run_id"] == run["run_id"] for one in findings["errors"]) for run in findings["runs"]]

    assert errors_by_run(LIST.replace("no space", "no memory")) == [1, 1]
    assert errors_by_run(LIST) == [1]


def test_a_paste_that_begins_inside_a_box_has_that_error_too(tmp_path):
    cut = '│   with acme_vm.b,\n│   on main.tf line 9:\n│ \n│ "size": conflicts with shape\n\nThen:\n\n'
    errors = triaged(tmp_path, cut + error("No space", address="acme_vm.a"))["errors"]
    assert [(one["address"], one["summary"], one["detail"]) for one in errors] == [
        ("acme_vm.b", '"size": conflicts with shape', None),
        ("acme_vm.a", "No space", None),
    ]


def test_a_box_that_powershell_wrapped_keeps_its_resource(tmp_path):
    box = "╷\n│ Error: creating VM: \nno space\n│ \n│   with \nacme_vm.a,\n"
    box += '│   on main.tf line 3, in \nresource "a" "b":\n╵\n'
    (found,) = triaged(tmp_path, box)["errors"]
    assert (found["address"], found["summary"], found["detail"]) == ("acme_vm.a", "creating VM: no space", None)


@pytest.mark.parametrize(
    "versions",
    ["### Terraform Provider Version\n\n1.4.0", "Provider version: v1.4.0", "Terraform 1.5.7 and Acme provider 1.4.0"],
)
def test_the_only_providers_version_is_taken_from_the_report(tmp_path, versions):
    (found,) = triaged(tmp_path, f"{versions}\n\nError: creating VM: no space{ON}")["errors"]
    assert (found["program"], found["program_version"]) == ("terraform-provider-acme", "1.4.0")


def test_a_response_that_is_pasted_below_its_request_answers_it_at_no_known_time(tmp_path):
    head = "2024-04-17T17:22:21.410Z [DEBUG] provider.terraform-provider-azurerm_v3.70.0_x5: AzureRM Request:\n"
    store = stored(
        tmp_path, {"report.md": head + "GET /subscriptions/1 HTTP/1.1\n\nIt gets:\n\nHTTP/2.0 403 Forbidden\n"}
    )
    assert ask(store, "select status_code, outcome, duration_ms from api_calls") == [(403, "answered", None)]


def test_a_function_whose_name_looks_generated_is_not_masked(tmp_path):
    text = report("panic: boom", ["github.com/example/terraform-provider-acme/acme.dashboardAPIToTF", *SERVER])
    findings = triaged(tmp_path, "".join(f"    {line}\n" for line in text.splitlines()))
    assert "Signature: dashboardAPIToTF: boom" in worded(findings)
