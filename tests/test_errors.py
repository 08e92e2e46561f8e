"""An ordinary error gets a real reply, and is known only for a cause."""

import pytest
from reports import triaged, worded
from support import CASES, ask, said, stored, write_logs

AWS = "operation error EC2: RunInstances, https response error StatusCode: {}, RequestID: {}, api error {}"
AZURE = (
    "compute.DisksClient#CreateOrUpdate: Failure sending request: StatusCode={} -- Original Error: "
    'Code="{}" Message="No."'
)
CATEGORIES = {
    AWS.format(403, "1f", "UnauthorizedOperation: You are not authorized"): ("permission", "UnauthorizedOperation"),
    AWS.format(400, "2e", "VcpuLimitExceeded: You have requested more"): ("quota", "VcpuLimitExceeded"),
    AWS.format(403, "3d", "ExpiredToken: The token is too old"): ("credentials", "ExpiredToken"),
    AZURE.format(400, "SkuNotAvailable"): (None, "SkuNotAvailable"),
    AZURE.format(403, "AuthorizationFailed"): ("permission", "AuthorizationFailed"),
    "googleapi: Error 409: The resource 'a' already exists, alreadyExists": ("conflict", "alreadyExists"),
    "GET https://api.example.com/v1/a: 404 Not Found": ("not_found", "404"),
    "unexpected status 503 from the server": ("service", "503"),
    "dial tcp: lookup api.example.com: no such host": ("network", None),
    "timeout while waiting for state to become 'ready'": ("timeout", None),
    "Error making API request. Code: 403. Errors: * no": ("permission", "403"),
    "Error: 404-NotAuthorizedOrNotFound": ("not_found", "NotAuthorizedOrNotFound"),
    'Status=403 Code="Unknown" Details=[{"code":"Authorization_RequestDenied"}]': (
        "permission",
        "Authorization_RequestDenied",
    ),
    "template 'debian' not found": ("not_found", None),
    "sh: make: command not found": (None, None),
    "the disk has 404 sectors": (None, None),
}


def error(summary, detail="", address="acme_vm.a"):
    place = f"│   with {address},\n│   on main.tf line 7:\n" if address else ""
    return f"╷\n│ Error: {summary}\n│ \n{place}│ \n│ {detail}\n╵\n"


def reply(tmp_path, text, *options):
    return said("triage", write_logs(tmp_path, {"report.md": text}) / "report.md", *options)


def test_the_text_gives_the_category_and_the_code_and_each_cause_a_signature(tmp_path):
    store = stored(tmp_path, {f"{n}.txt": error(f"creating VM (a): {text}") for n, text in enumerate(CATEGORIES)})
    rows = ask(store, "select summary, category, api_code, signature from errors")
    assert {summary.partition(": ")[2]: (category, code) for summary, category, code, _ in rows} == CATEGORIES
    assert len({signature for *_, signature in rows}) == len(CATEGORIES)


def test_a_denial_is_laid_out_by_field(tmp_path):
    denial = "AccessDenied: User: arn:aws:iam::1:user/ci is not authorized to perform: iam:PassRole on resource: a"
    log = "acme_vm.a: Still creating... [2m10s elapsed]\n" + error(f"creating VM: {AWS.format(403, '4c', denial)}")
    words = reply(tmp_path, log)
    for field in (
        "Resource: acme_vm.a, whose create had run for at least 2 min 10 s",
        "Where: main.tf:7",
        "API call: EC2: RunInstances, status 403, code AccessDenied",
        "Denied action: iam:PassRole",
        "Comes from: the API, as reported by terraform-provider-acme",
    ):
        assert f"  - {field}\n" in words
    assert "4c" not in words


def test_an_inconsistent_result_gives_both_values(tmp_path):
    detail = (
        'When applying changes to module.a.acme_vm.b["x"], provider "provider[\\"example.com/x/acme\\"]" produced an '
        f'unexpected new value: .disk[0].name: was cty.StringVal("{"long" * 150}"), but now cty.StringVal("short").'
    )
    words = reply(tmp_path, error("Provider produced inconsistent result after apply", detail, address=None))
    assert 'Attribute: .disk[0].name, which was "long' in words and 'and is now "short"' in words


@pytest.mark.parametrize(
    ("first", "second", "is_known"),
    [
        (
            error("creating VM", AWS.format(400, "1a", "Bad: zone z1 is full")),
            error("creating VM", AWS.format(400, "2b", "Bad: zone z2 is full"), "acme_vm.b"),
            True,
        ),
        (error("creating VM", "the zone is full"), error("creating VM", "the image is gone"), False),
        (
            error("local-exec provisioner error", "Error running command 'a': exit status 1. Output: no space left"),
            error("local-exec provisioner error", "Error running command 'a': exit status 1. Output: host is down"),
            False,
        ),
        (
            error("local-exec provisioner error", "Error running command 'a': exit status 1. Output:"),
            error("local-exec provisioner error", "Error running command 'b': exit status 1. Output:"),
            False,
        ),
        (error("creating VM: unexpected EOF"), error("creating VM: unexpected EOF", address="acme_vm.b"), False),
    ],
    ids=["one cause", "two details", "two outputs", "no output", "no cause"],
)
def test_an_error_is_known_only_for_its_cause(tmp_path, first, second, is_known):
    store = stored(tmp_path, {"first.txt": first})
    found = triaged(tmp_path, second, store)
    assert found["errors"][0]["is_known"] is is_known
    assert ("Yes: 1 other report" in worded(found)) is is_known


def test_an_error_that_two_programs_share_is_put_down_to_neither(tmp_path):
    text = error("Invalid index", "The given key does not identify an element.", address=None)
    store = stored(tmp_path, {"a.txt": f"Terraform v1.9.0\n{text}", "b.txt": f"OpenTofu v1.9.0\n{text}"})
    assert ask(store, "select reports, program from error_signatures") == [(2, None)]


def test_a_cycle_lists_its_members_and_a_panic_under_pulumi_asks_nothing_of_terraform():
    assert "Members: module.edge.local.zone_name, module.edge.lantern_record.apex (destroy)," in said(
        "triage", CASES / "bare_cycle" / "input.log"
    )
    words = said("triage", CASES / "panic_under_pulumi" / "input.log")
    assert "under Pulumi" in words and "Terraform" not in words and "terraform version" not in words


def test_a_step_that_fails_a_check_is_an_error(tmp_path):
    step = 'Step 2/3 error: Check failed: Check 1/4 error: acme_vm.test: Attribute \'size\' expected "2", got "1"'
    store = stored(tmp_path, {"go.txt": f"--- FAIL: TestAccVM_resize (3.10s)\n    vm_test.go:52: {step}\nFAIL\n"})
    assert ask(store, "select test_name, test_step, address from errors") == [
        ("TestAccVM_resize", "2/3", "acme_vm.test")
    ]


def test_a_failed_destroy_is_put_down_to_the_resource_whose_id_it_quotes(tmp_path):
    started = "".join(f"acme_net.{name}: Destroying... [id=net-0{name}1]\n" for name in "ab")
    failed = "".join(error(f"deleting Network (net-0{name}1): it is in use", address=None) for name in "ba")
    assert [one["address"] for one in triaged(tmp_path, started + failed)["errors"]] == ["acme_net.b", "acme_net.a"]


@pytest.mark.parametrize(
    ("summary", "detail", "owner"),
    [
        ("local-exec provisioner error", "Error running command 'make': exit status 2. Output: no", "configuration"),
        ("remote-exec provisioner error", "timeout - last error: dial tcp 10.0.0.1:22: i/o timeout", None),
        ("Cycle: acme_vm.a, acme_vm.b", "", "configuration"),
        ("Cycle: acme_vm.a (destroy), acme_vm.b", "", None),
    ],
)
def test_the_configuration_is_blamed_only_where_the_text_shows_it(tmp_path, summary, detail, owner):
    (found,) = triaged(tmp_path, error(summary, detail))["errors"]
    assert found["owner"] == owner


def test_a_missing_provider_gets_the_advice_on_its_source_only_if_it_has_none(tmp_path):
    def step(namespace):
        detail = f"registry.opentofu.org does not have a provider named registry.opentofu.org/{namespace}/acme"
        return triaged(tmp_path, error("Failed to query available provider packages", detail, None))["errors"][0]

    assert "`tofu providers`" in step("hashicorp")["next_step"]
    assert step("example")["next_step"] is None


def test_a_place_that_is_no_file_is_left_out(tmp_path):
    (found,) = triaged(tmp_path, "Error: Invalid provider configuration\n\n  on <empty> line 0:\n")["errors"]
    assert (found["config_file"], found["config_line"]) == (None, None)


def test_a_log_with_only_an_errors_title_gets_a_request_for_the_console(tmp_path):
    log = '2025-03-01T07:30:39.259Z [ERROR] vertex "acme_vm.a" error: {}\n'
    assert "The error as the console shows it" in reply(tmp_path, log.format("Unsupported argument"))
    assert "The error as the console shows it" not in reply(tmp_path, log.format("creating VM: no space"))
