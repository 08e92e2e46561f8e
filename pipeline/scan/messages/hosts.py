"""Messages of "hosts", the other programs that run Terraform's providers: `go test`, Pulumi and Crossplane."""

from pipeline.scan.events import Event
from pipeline.scan.shapes import Shape


class GoTestNamed(Event):
    """What follows is this test's output."""

    is_parallel: bool
    name: str


class TestStepFailed(Event):
    name: str | None  # Go 1.14 puts it before each line.
    step: str | None
    text: str


class HostNamed(Event):
    is_pulumi: bool  # Else Crossplane.


class ErrorPassedOn(Event):
    """A provider's error as Pulumi or Crossplane prints it. It opens a block, since it may go on below."""


# What each host puts before the provider's error: `create failed: apply failed: `, `error: 1 error occurred:`.
CROSSPLANE_LEAD = (
    r"(?:(?:observe|create|update|delete) failed|cannot (?:run \w+|apply|destroy)): (?:refresh|plan|apply|destroy"
    r"|import) failed: "
    r"|failed to (?:create|observe|update|delete) the resource: \[\{\d(?: |$)|[Mm]essage: +'?(?:apply|destroy) failed: "
)
PULUMI_LEAD = (
    r"error: +(?:Preview failed: (?:diffing urn:pulumi:\S+: )?"
    r"|sdk-v2/provider2\.go:\d+: sdk\.helper_schema: |(?:\w+ing urn:pulumi:\S+: "
    r"|Plan apply failed: )?\d+ errors? occurred:)"
)

SHAPES = (
    Shape(
        GoTestNamed,
        r"\s*(?:=== (?:RUN|NAME|(?P<is_parallel>CONT))|--- FAIL:) +(?P<name>Test\S+)",
        {"=== RUN   TestAccWidget_basic": (False, "TestAccWidget_basic")},
        is_proof=False,
    ),
    Shape(
        TestStepFailed,
        r"\s*(?:(?P<name>Test\S+): )?(?:\w+\.go:\d+: )?Step (?P<step>\d+(?:/\d+)?) error(?: running \w+)?: "
        r"(?P<text>.+)",
        {"Step 2/4 error: Check failed: no rack": (None, "2/4", "Check failed: no rack")},
    ),
    Shape(
        TestStepFailed,
        r"\s*(?P<text>ImportStateVerify attributes not equivalent.*)",
        {"ImportStateVerify attributes not equivalent.": ("ImportStateVerify attributes not equivalent.",)},
    ),
    Shape(
        HostNamed,
        r"\s*(?:(?P<is_pulumi>(?:[$%>❯] )?pulumi (?:up|preview|refresh|destroy)\b|(?:Updating"
        r"|Previewing update) \(\S+\)"
        r"|[+~ -]*pulumi:pulumi:Stack |[a-z-]+:[\w/]+:[A-Z]\w+ \(\S+\):$)"
        r"|(?:[Rr]eason: +|Warning +)(?:ReconcileError|Cannot\w+ExternalResource"
        r"|Async\w+Failure)$)",
        {"$ pulumi up --yes": (True,), "    reason: ReconcileError": (False,)},
        is_proof=False,
    ),
    Shape(
        ErrorPassedOn,
        rf"\s*{PULUMI_LEAD}|.*(?:{CROSSPLANE_LEAD})",
        {
            "    error: 1 error occurred:": (),
            "message: 'observe failed: cannot run refresh: refresh failed: Bad: No'": (),
        },
        is_proof=False,
        starts_anywhere=True,
    ),
)
