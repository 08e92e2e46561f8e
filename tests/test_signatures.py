"""One bug has one signature, and different bugs stay apart: for crashes, and for errors."""

import re

from reports import ACME, CTY, NIL, READ, SDK, error, inconsistent, report, triaged
from support import ask, stored

from pipeline.settings import SIGNATURE_RULES

WRITER = f"{SDK}/v2/helper/schema.(*MapFieldWriter)"


def expression(kind):
    return f"github.com/hashicorp/hcl/v2/hclsyntax.(*{kind}Expr).Value"


BUGS = {
    "CreateID: index out of range": [
        report("panic: runtime error: index out of range", [f"{ACME}/acme.CreateID"]),
        report(
            "panic: runtime error: index out of range [3] with length 2",
            ["runtime.goPanicIndex", "github.com/moved/terraform-provider-acme/v2/internal/provider.CreateID.func2.1"],
        ),
    ],
    'schema.MapFieldWriter.setSet < flatten: bad key "…" at N': [
        report(
            'panic: bad key "a" at 0xc000',
            [
                f"{ACME}/vendor/github.com/hashicorp/terraform/helper/schema.(*MapFieldWriter).setSet",
                f"{ACME}/acme.flatten",
            ],
        ),
        report(
            'panic: bad key "b.c" at 17',
            ["panic", f"{SDK}/v2/helper/schema.(*MapFieldWriter).setSet", f"{ACME}/acme.flatten"],
        ),
    ],
    "cty.Value.AsString < expandA: value is null": [report("panic: value is null", [CTY, f"{ACME}/acme.expandA"])],
    "cty.Value.AsString < expandB: value is null": [report("panic: value is null", [CTY, f"{ACME}/acme.expandB"])],
    "disks.resourceItemRead: nil pointer dereference": [
        report(NIL, [f"{ACME}/internal/service/disks.resourceItemRead"])
    ],
    "nets.resourceItemRead: nil pointer dereference": [report(NIL, [f"{ACME}/internal/service/nets.resourceItemRead"])],
    "LinuxApp.Read: nil pointer dereference": [report(NIL, [f"{ACME}/acme.LinuxApp.Read.func1"])],
    "walkA: stack overflow": [
        report("fatal error: stack overflow", ["fmt.Sprintf", *[f"{ACME}/acme.walkA", f"{ACME}/acme.walkB"] * 9]),
        report("fatal error: stack overflow", [f"{ACME}/acme.leaf", *[f"{ACME}/acme.walkB", f"{ACME}/acme.walkA"] * 9]),
    ],
    "cache: concurrent map access": [
        report("fatal error: concurrent map writes", ["internal/runtime/maps.fatal", f"{ACME}/acme.cache"]),
        report("fatal error: concurrent map read and map write", ["runtime.throw", f"{ACME}/acme.cache"]),
    ],
    "out of memory": [
        report("fatal error: runtime: out of memory", ["runtime.throw", f"{ACME}/acme.{name}"]) for name in "ab"
    ],
    "cty.Value.AsString < hclsyntax.ConditionalExpr.Value: value is marked": [
        report("panic: value is marked", [CTY, expression("Conditional"), *below])
        for below in (
            [f"{ACME}/acme.evalLocal"],
            [*[expression("ObjectCons"), expression("TupleCons")] * 9, f"{ACME}/acme.evalBlock"],
            [],
        )
    ],
    "cty.Value.check < cty.Value.Range < hclsyntax.ForExpr.Value: value is marked": [
        report(
            "panic: value is marked",
            [*(CTY.replace("AsString", name) for name in ("check", by_type, "Range")), expression("For")],
        )
        for by_type in ("AsString", "LengthInt")
    ],
    "cty.Value.AsString < hclsyntax.TemplateExpr.Value: value is marked": [
        report("panic: value is marked", [CTY, expression("Template"), expression("Conditional")])
    ],
    "schema.MapFieldWriter.setSet < schema.MapFieldWriter.set < store: nil pointer dereference": [
        report(NIL, [*[f"{WRITER}.setSet", f"{WRITER}.set"] * nesting, f"{ACME}/acme.store"]) for nesting in (1, 9)
    ],
    "widget.fill: nil pointer dereference": [
        report(NIL, [f"{ACME}/acme.{name}"])
        for name in (
            "(*widget).fill.func1",
            "(*widget).Create.(*widget).fill.func2",
            "(*widget).Update.func1.(*widget).fill.func3.1",
            "(*widget).fill.(*widget).fill.Values[...].func1.(*widget).fill-range1-range3",
        )
    ],
    "Retry: nil pointer dereference": [
        report(NIL, [f"{ACME}/acme.Retry.func1"]),
        report(NIL, [f"{ACME}/acme.(*widget).Create.Retry.func2"]),
        report(NIL, [f"{ACME}/acme.diskCreate.Retry.func1", f"{ACME}/acme.diskCreate"]),
    ],
    "validation.IntBetween < check: nil pointer dereference": [
        report(NIL, [(name, f"{SDK}/v2@v2.34.0/helper/validation/int.go:20"), f"{ACME}/acme.check"])
        for name in (f"{SDK}/v2/helper/validation.IntBetween.func1", f"{ACME}/acme.resourceDisk.IntBetween.func4")
    ],
    **{
        f"expand: interface conversion: any is nil, not {wanted.replace('interface {}', 'any')}": [
            report(f"panic: interface conversion: interface {{}} is nil, not {wanted}", [f"{ACME}/acme.expand"])
        ]
        for wanted in ("[]interface {}", "[]map[string]interface {}", "map[int]string", "*disk_v1.Disk")
    },
    "morph: can't use TYPE": [
        report(f"panic: {message}", [f"{ACME}/acme.morph"])
        for message in (
            """ElementKeyInt(0): can't use tftypes.Object["a":tftypes.String] as tftypes.Object["b":tftypes.Bool]""",
            """AttributeName("spec").ElementKeyString("k"): can't use tftypes.DynamicPseudoType as tftypes.String""",
            "can't use tftypes.Number as tftypes.String",
        )
    ],
}

INCONSISTENT = "Provider produced inconsistent result after apply"
LOST = "The plugin encountered an error, and failed to respond to the\nplugin.(*GRPCProvider).ReadResource call."
ERRORS = {
    f"{INCONSISTENT} | acme_disk | .rule[…].port": [
        inconsistent("acme_disk.a", ".rule[0].port"),
        inconsistent('module.m["x"].acme_disk.b[2]', '.rule["web"].port'),
    ],
    f"{INCONSISTENT} | acme_disk | .size": [inconsistent("acme_disk.a", ".size")],
    f"{INCONSISTENT} | acme_net | .size": [inconsistent("acme_net.a", ".size")],
    "Provider produced invalid plan | acme_disk | .tags[…]": [
        error("Provider produced invalid plan", f'Provider "acme" planned an invalid value for {at}.tags{key}: no.', at)
        for at, key in [("acme_disk.a", '["Name"]'), ("module.m[0].acme_disk.b[1]", '["team"]')]
    ],
    "creating S3 Disk …: PUT …: status …, request id …, QuotaExceeded | acme_disk | 409": [
        error(
            f"creating S3 Disk ({name}): PUT {url}: status 409, request id {id}, QuotaExceeded", address="acme_disk.a"
        )
        for name, url, id in [("logs", "https://a.example/v1/d?x=1", "7781"), ("db-2", "http://10.0.0.1:8/d", "fe-a9c")]
    ],
    "disk … of … is in use by … | acme_disk": [
        error(f"disk {name} of {owner} is in use by {user}", address="acme_disk.a")
        for name, owner, user in [('"a b"', "ops@example.com", "acme_vm.web[0]"), ("d-12", "'x'", "arn:a:b::1:vm/c")]
    ],
    **{
        f"Unsupported argument | acme_disk | {name}": [
            error("Unsupported argument", f'An argument named "{name}" is not expected here.', "acme_disk.a")
        ]
        for name in ("size", "zone")
    },
    "Invalid size | acme_disk": [
        error("Invalid size", address="acme_disk.a"),
        error("Invalid size", '  on main.tf line 3, in resource "acme_disk" "b":\n   3:   size = 1'),
    ],
    "Plugin did not respond | acme_disk | ReadResource": [
        error("Plugin did not respond", LOST, f"acme_disk.{name}") for name in "ab"
    ],
}


def test_a_signature_is_the_same_for_one_bug_and_differs_between_bugs(tmp_path):
    logs = {f"{n}-{copy}": text for n, texts in enumerate(BUGS.values()) for copy, text in enumerate(texts)}
    found = ask(stored(tmp_path, logs), "select signature, reports from crash_signatures")
    assert dict(found) == {signature: len(texts) for signature, texts in BUGS.items()}


def test_terraform_and_opentofu_share_a_signature_that_explains_itself(sample_store):
    query = "select count(distinct signature), count(distinct program) from panics where origin = 'core'"
    assert ask(sample_store, query) == [(1, 2)]
    query = """select signature_note from frames join panics using (panic_id)
        where program = 'terraform' and signature_note is not null order by depth"""
    assert [note for (note,) in ask(sample_store, query)] == [
        *["dropped: handles the panic"] * 4,
        "kept: library frame on top",
        "kept: first frame that the program owns",
    ]


def test_an_error_signature_is_the_same_for_one_fault_and_differs_between_faults(tmp_path):
    logs = {f"{n}-{copy}": text for n, texts in enumerate(ERRORS.values()) for copy, text in enumerate(texts)}
    echo = error("Plugin did not respond", LOST, "acme_net.a") + report(NIL, READ)
    store = stored(tmp_path, logs | {"traced": echo})
    found = ask(store, "select signature, reports from error_signatures")
    assert dict(found) == {signature: len(texts) for signature, texts in ERRORS.items()}
    blamed = ask(store, "select distinct split_part(signature, ' | ', 1) from error_signatures where is_provider_bug")
    assert sorted(blamed) == [(INCONSISTENT,), ("Provider produced invalid plan",)]


def test_a_stack_overflow_of_any_depth_is_named_and_shown_briefly(tmp_path):
    frames = [f"{ACME}/acme.{name}" for name in ("walkB", "walkA")] * 25_000 + [f"{ACME}/acme.enter"] * 2
    (crash,) = triaged(tmp_path, report("fatal error: stack overflow", frames))["crashes"]
    assert (crash["signature"], len(crash["frames"])) == ("walkA: stack overflow", 4)


def test_edited_rules_of_version_1_go_on_loading(etl, tmp_path):
    rules = SIGNATURE_RULES.read_text("utf-8").partition("[errors]")[0].replace("version = 2", "version = 1")
    (tmp_path / "old.toml").write_text(re.sub(r"(?ms)^evaluator = \[.*?^\]|^fold_recursion = true", "", rules), "utf-8")
    crash = report(NIL, [expression("For"), f"{ACME}/acme.render"])
    store = stored(tmp_path, {"crash": crash, "error": inconsistent("acme_disk.a", ".size")})
    etl("rebuild", "--rules", tmp_path / "old.toml", store=store)
    assert ask(store, "select signature from crash_signatures union all select signature from error_signatures") == [
        ("hclsyntax.ForExpr.Value < render: nil pointer dereference",),
        (f"{INCONSISTENT} | acme_disk | .size",),
    ]
