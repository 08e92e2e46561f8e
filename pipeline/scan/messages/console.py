"""Lines with no log time or level: Terraform's console output, and the lines that mark a Go traceback."""

import re

from pipeline.grammar.addresses import RESOURCE
from pipeline.grammar.diagnostics import TELLING_DETAILS
from pipeline.scan.events import Event
from pipeline.scan.landmarks import OWN_SUMMARIES, PROVISIONER
from pipeline.scan.messages import hosts
from pipeline.scan.messages.banner import Cancelled, Interrupted, Opening
from pipeline.scan.messages.plugins import ProviderFound
from pipeline.scan.messages.report import FailureTold, Killed
from pipeline.scan.shapes import Shape

# Errors that only repeat that the user pressed Ctrl-C. Each hook, walk and prompt that was under way reports one.
ERRORS_OF_AN_INTERRUPT = ("execution halted", "operation canceled", "error asking for approval: interrupted")
# What follows `Error: ` when a CI system or a wrapper reports a failed command: `Process completed with exit code 1.`
_BY_WRAPPER = (
    r"(?:The p|P)rocess .*exit code|(?:Terraform|OpenTofu|Bash|PowerShell|Cmd\.exe) exited with code|Command failed\b"
    r"|(?:non-zero )?exit (?:status|code):? \d+$|The operation was canceled\.$|.*\bmsg=\""
    r"|(?:Terraform|OpenTofu|Terragrunt) (?:[A-Za-z]+ failed[^\w]*$|command '\w+' failed)"
)


class Progress(Event):
    address: str
    verb: str  # `Creating`, `creating` or `Creation`.


class ProgressStarted(Progress):
    is_deposed: bool
    is_by_command: bool  # `Importing from ID "x"`, which `terraform import` prints and an import block does not.
    has_old_id: bool  # It shows the id as `(ID: x)`, as releases up to 0.11 do, and not as `[id=x]`.
    object_id: str | None


class ProgressContinued(Progress):
    elapsed: str | None  # Such as `1m10s`.


class ProgressEnded(Progress):
    has_failed: bool
    took: str | None  # Such as `1m3s`.


class Diagnostic(Event):
    """A whole block, as `scan/console` reads it. Most fields are those of `grammar.diagnostics.Message`."""

    address: str | None
    summary: str
    detail: str | None
    block: str | None
    is_listed: bool
    is_placed: bool
    config_file: str | None
    config_line: int | None
    attribute: str | None
    occurrences: int | None
    headline: str  # The errors of a list share it.
    is_own: bool  # Whether anything in it shows that it is Terraform's, and no other program's.


class ErrorShown(Diagnostic):
    @property
    def crashed_binary(self) -> str | None:
        closing = re.match(r"The (\S+) plugin crashed", self.summary)
        return closing[1] if closing else None


class WarningShown(Diagnostic):
    is_spaced: bool  # Terraform leaves a blank line below a headline, and other programs seldom do.


class ErrorListed(Diagnostic):
    """Up to 0.11: an entry such as `* acme_vm.a: unexpected EOF` with no headline. It may also continue a log line."""


class DetailQuoted(Diagnostic):
    """An error that has lost its headline, and is known by the words of its detail."""


class ChangeShown(Event):
    """What a plan says about one resource. Most fields are those of `grammar.plans.Change`."""

    address: str
    action: str
    reason: str | None
    changed_attributes: list[str] | None
    forced_by: list[str] | None
    moved_from: str | None
    is_import: bool
    deposed_key: str | None
    keeps_old_object: bool
    is_drift: bool
    is_own: bool  # False for a bare `- acme_db.main`, which a list in Markdown may have too.


class Headline(Event):
    """`Error: ` or `Warning: `. This and the events down to `HeredocOpened` open a block, or belong to one."""


class WarningsListed(Event):
    """The heading of `-compact-warnings`, and of all warnings up to 0.10."""


class ListEntry(Event):
    """An entry of a list of errors, or their count."""


class TellingDetail(Event):
    """Words that identify an error without its headline: `The plugin encountered an error, and failed to respond`."""


class ErrorPlace(Event):
    """A line of a diagnostic that only Terraform would print, such as `on main.tf line 2` or `with acme_vm.a,`."""


class DiffOpened(Event):
    """The comment above a resource's change."""


class FlatDiffOpened(Event):
    """Up to 0.11: a symbol and an address, above the resource's attributes. A list in Markdown looks the same."""


class OutputsShown(Event):
    """The heading above the outputs' values."""


class HeredocOpened(Event):
    """A value of several lines."""


class ProvisionerOutput(Event):
    """Its text may look like any other line."""


class ToolNamed(Event):
    tool: str | None


class PlanShown(ToolNamed):
    """The heading of a plan's changes."""


class ApprovalAsked(ToolNamed):
    is_destroy: bool


class InitFinished(ToolNamed):
    """The closing message of `init`."""


class CrashAnnounced(ToolNamed):
    """The row of exclamation marks, or the sentence below it."""


class RemoteRunStarted(Event):
    command: str  # A destroy is an `apply`.


class InitStarted(Event):
    """A heading that `init` prints, such as `Initializing the backend...`."""


class Planned(Event):
    to_add: int | None
    to_change: int | None
    to_destroy: int | None
    has_no_changes: bool


class OutputsPlanned(Event):
    """`Changes to Outputs:`. If only outputs change, the plan has no `Plan:` line."""


class PlanFinished(Event):
    """The note on `-out` below a plan, which `plan` prints and `apply` does not."""


class Finished(Event):
    command: str
    added: int | None
    changed: int | None
    destroyed: int | None


class TraceAnnounced(Event):
    binary: str


class TraceLine(Event):
    """A line that may belong to a Go traceback."""


class StreamOpened(Opening):
    """The first record of a -json stream."""


class TestShown(Event):
    """A test file or a run block begins or ends."""


class Tested(Event):
    has_failed: bool


class Validated(Event):
    """`validate` found nothing wrong."""


# The messages with which a command closes.
LAST_WORDS = (Finished, InitFinished, PlanFinished, Validated, Tested)

_TOOL = "(?P<tool>Terraform|OpenTofu)"
_PROGRESS = rf"\s*(?P<address>{RESOURCE})(?: \((?:deposed|tainted)[^)]*\))?: "
_DURATION = "(?:[0-9.]{1,6}[hms]+){1,3}"
_ACTION = r"(?:module\.\S+\.)?action\.[^ :]+"
_V = "acme_widget.a"
# An address whose type has an underscore, as in `module.net.acme_vm.a[0]`. A file or host name seldom looks like that.
_TYPED_ADDRESS = r"(?:module\.[\w-]+\.)*(?:data\.)?[a-z][a-z0-9]+_[a-z0-9_]+\.[\w-]+(?:\.\d+|\[\d+\])?"
# Errors that no other program words this way.
_OWN_ERRORS = (
    rf"{OWN_SUMMARIES}|Cycle: \S+\.\S"
    r"|(?:Unsupported|Missing required) (?:argument|attribute|block type)$|Failed to download module$"
    r"|Module not installed|timeout - last error|Kubernetes cluster unreachable|No configuration files"
    r"|Invalid (?:provider configuration|function argument|value for (?:input )?variable)$|Instance cannot be destroyed"
    r"|No value for required variable|Cannot import non-existent|Resource already managed"
    r"|Error (?:locking|loading) state"
    r"|.*(?:configuring Terraform \w+ Provider|timeout while waiting for state to become|couldn't find resource"
    r"|(?:local|remote)-exec provisioner)"
    r"|.*(?:ailed to instantiate provider|terraform-provider-\S+: [a-z]|\w\.tf(?:vars|state)?[:,]"
    r"|registry\.(?:terraform\.io|opentofu\.org)/[\w-]+/|\.terraform[/\\]|needs to be imported into the State)"
    rf"|{_TYPED_ADDRESS}(?: \([a-z #\d]+\))?: |Error (?:applying|running) plan:"
)

SHAPES = (
    Shape(
        ProgressStarted,
        rf"\s*(?P<address>{RESOURCE})(?: \((?:(?P<is_deposed>deposed)|tainted)[^)]*\))?: "
        r"(?P<verb>Creating|Modifying|Destroying|Reading|Refreshing|Importing|Preparing import"
        r"|Opening|Renewing|Closing)"
        r'(?: state|(?P<is_by_command> from ID ".*"))?(?:\.\.\.|…)(?P<has_old_id> \(ID)?'
        r"(?: \[id=(?P<object_id>\S+)\])?",
        {
            f"{_V}: Creating...": (_V, False, "Creating", False, False, None),
            f"{_V}: Destroying... [id=w-1]": (_V, False, "Destroying", False, False, "w-1"),
            f"{_V}.1: Refreshing state... (ID: x)": (f"{_V}.1", False, "Refreshing", False, True, None),
        },
        is_frequent=True,
    ),
    Shape(
        ProgressEnded,
        _PROGRESS
        + r"(?P<verb>Creation|Modifications|Destruction|Read|Refresh|Import|Open(?:ing)?|Renew(?:al)?|Clos(?:e|ing))"
        rf" (?:complete|prepared|(?P<has_failed>errored))(?: after (?P<took>{_DURATION}))?",
        {f"{_V}: Creation complete after 1m3s [id=x]": (_V, "Creation", False, "1m3s")},
        is_frequent=True,
    ),
    Shape(
        ProgressContinued,
        _PROGRESS + rf"Still (?P<verb>[a-z]+)(?:\.\.\.|…)(?:.*[ \[(](?P<elapsed>{_DURATION}) elapsed)?",
        {f"{_V}: Still creating... [id=a, 01m10s elapsed]": (_V, "creating", "01m10s")},
        is_frequent=True,
    ),
    Shape(
        ProgressStarted,
        r"\s*(?P<verb>Action) started: (?P<address>\S+)",
        {f"Action started: action.{_V} (triggered by {_V})": ("Action", f"action.{_V}")},
    ),
    Shape(
        ProgressContinued,
        rf"\s*(?P<verb>Action) (?P<address>{_ACTION})(?: \(triggered by [^)]*\))?: ",
        {f"Action action.{_V} (triggered by {_V}): 40% done": ("Action", f"action.{_V}")},
    ),
    Shape(
        ProgressEnded,
        rf"\s*(?P<verb>Action) (?:complete|(?P<has_failed>failed)): (?P<address>{_ACTION})",
        {f"Action complete: action.{_V} (triggered by {_V})": ("Action", False, f"action.{_V}")},
    ),
    Shape(
        ProvisionerOutput,
        rf"\s*{_TYPED_ADDRESS} \((?:local|remote)-exec\): ",
        {f"{_V} (local-exec): ok": ()},
        is_frequent=True,
    ),
    Shape(ProvisionerOutput, rf"\s*{PROVISIONER}", {f"{_V} (file): Killed": ()}, is_proof=False),
    Shape(
        Killed,
        rf"\s*Error: (?:{_BY_WRAPPER})[ ']*137[^\w]*$|\s*Error: exit (?:status|code):? 137$",
        {"Error: Process completed with exit code 137.": ()},
        is_proof=False,
    ),
    Shape(
        FailureTold,
        rf"\s*Error: (?:{_BY_WRAPPER})",
        {"Error: Terraform exited with code 1.": ()},
        is_proof=False,
        is_fallback=True,
    ),
    Shape(Headline, rf"\s*(?:ERROR +)?Error: (?:{_OWN_ERRORS})", {"Error: Plugin did not respond": ()}),
    Shape(
        Headline,
        r"\s*(?:Failed to (?:load (?:backend|root config module)|unlock state)|Error locking state): ",
        {"Failed to load backend: No.": ()},
    ),
    Shape(
        Headline,
        r"\s*(?:(?:Error|Warning):  ? ?\S"  # Go's testify pads its own `Error:` to a column.
        r"|Errors? (?:applying|running|refreshing|creating) (?:plan|state)"
        r"|Error (?:loading|configuring|validating|asking|importing|downloading) )",
        {"Error: Invalid index": (), "Warning: Deprecated": (), "Error applying plan:": ()},
        is_proof=False,
        is_fallback=True,
    ),
    Shape(
        DiffOpened,
        rf"\s*# {RESOURCE}(?: \(deposed[^)]*\))? (?:will (?:be|no longer) |must be replaced|is tainted, so"
        r"|has (?:moved to |(?:been )?(?:changed|deleted)$)|was deferred)",
        {f"  # {_V} will be created": ()},
        is_frequent=True,
    ),
    Shape(
        FlatDiffOpened,
        rf"\s*(?:[+~-]|-/\+|<=) {RESOURCE}(?: \((?:tainted|deposed|new resource required)\))*$",
        {f"-/+ {_V} (new resource required)": ()},
        is_proof=False,
    ),
    Shape(WarningsListed, r"\s*Warnings:$", {"Warnings:": ()}, is_proof=False),
    Shape(
        PlanShown,
        r"\s*The (?P<tool>Terraform) execution plan has been generated",  # Up to 0.10.3.
        {"The Terraform execution plan has been generated and is shown below.": ("Terraform",)},
    ),
    Shape(OutputsShown, r"\s*Outputs:$", {"Outputs:": ()}, is_proof=False),
    Shape(
        HeredocOpened,
        r".* = <<[~-]?EO[TF](?: # .*)?$",
        {"  + text = <<-EOT": ()},
        is_proof=False,
        is_fallback=True,
        starts_anywhere=True,
    ),
    Shape(
        ToolNamed,
        rf"\s*(?:Planning failed\. |Please wait for |Refreshing |Note: Objects have changed outside of )?{_TOOL} "
        r"(?:used the selected providers|does not automatically rollback|acquires a state lock to"
        r"|encountered an error while generating|to exit or data loss|state in-memory prior to plan"
        r"|planned the following actions, but|detected the following changes made|has compared your real)",
        {
            "OpenTofu used the selected providers to generate the following execution": ("OpenTofu",),
            "Planning failed. Terraform encountered an error while generating this plan.": ("Terraform",),
        },
    ),
    Shape(
        ApprovalAsked,
        rf"\s*{_TOOL} will (?:perform the actions described above|(?P<is_destroy>destroy|delete) all your managed)",
        {"  OpenTofu will destroy all your managed infrastructure, as shown above.": ("OpenTofu", True)},
    ),
    Shape(
        ListEntry,
        rf"\s*(?:(?:\* )?{_TYPED_ADDRESS}|\* provider\.[\w.-]+)(?: \([a-z #\d]+\))?: (?:{_TYPED_ADDRESS}: )?"
        r"(?:[Ee]rror [^:]+: |\d+ error|unexpected EOF|connection is shut|diffs didn't match|fork/exec "
        r"|.*(?:StatusCode=|googleapi: |Exception: )"
        r"|Unrecognized remote|plugin exited before|timeout while waiting)",
        {f"* {_V}: unexpected EOF": (), f"{_V}: unexpected EOF": (), "* provider.acme: 1 error(s) occurred:": ()},
    ),
    Shape(ListEntry, r"\s*(?:\* )?Cycle: \S+\.\S", {f"* Cycle: {_V}, acme_widget.b": ()}),
    Shape(ListEntry, r"\s*\* Error [a-z]+ing [^:]+: ", {"* Error waiting for widget: timeout": ()}, is_proof=False),
    Shape(ListEntry, r"\s*\d+ error\(s\) occurred:", {"2 error(s) occurred:": ()}, is_proof=False),
    Shape(
        ErrorPlace,
        rf"\s*(?:on \S+\.(?:tf|tofu)\S* line \d|with {RESOURCE},"
        r"|This is a bug in the provider, which should be|Error while loading schemas for plugin components"
        r"|The plugin6?\.\(\*GRPCProvider\))",
        {'  on main.tf line 2, in resource "a" "b":': ()},
    ),
    Shape(
        PlanShown,
        rf"\s*{_TOOL} will perform the following actions",
        {"Terraform will perform the following actions:": ("Terraform",)},
    ),
    Shape(
        Planned,
        r"\s*(?:Plan: (?:\d+ to import, )?(?P<to_add>\d+) to add"
        r"(?:, (?P<to_change>\d+) to change, (?P<to_destroy>\d+) to destroy)?"
        r"|(?P<has_no_changes>No (?:current )?changes)\. (?:Your i|I|No obj|This p))",
        {"Plan: 1 to add, 0 to change, 0 to destroy.": (1, 0, 0, False)},
    ),
    Shape(
        RemoteRunStarted,
        r"\s*Running (?P<command>plan|apply) in .{1,40}\. Output will stream here",
        {"Running plan in HCP Terraform. Output will stream here. Pressing Ctrl-C": ("plan",)},
    ),
    Shape(
        Planned, r"\s*(?P<has_no_changes>This is a refresh-only plan), so", {"This is a refresh-only plan, so": (True,)}
    ),
    Shape(OutputsPlanned, r"\s*Changes to Outputs:\s*$", {"Changes to Outputs:": ()}),
    Shape(
        Finished,
        r"\s*(?P<command>Apply|Destroy|Import) (?:successful!|complete! Resources(?:: (?:\d+ imported, )?"
        r"(?:(?P<added>\d+) added, (?P<changed>\d+) changed, )?(?P<destroyed>\d+) destroyed)?)",
        {"Apply complete! Resources: 1 added, 0 changed, 0 destroyed.": ("Apply", 1, 0, 0)},
    ),
    Shape(
        PlanFinished,
        r"""\s*(?:Saved the plan to: |This plan was saved to: |Note: You didn't (?:use the |specify an ")-out)""",
        {"Saved the plan to: tfplan": ()},
    ),
    Shape(
        InitStarted,
        r"\s*(?:(?:Initializing (?:the backend|the state store|modules|provider plugins|HCP Terraform|Terraform Cloud"
        r"|cloud backend).*|Upgrading modules)\.\.\."
        r"|The (?:Terraform|OpenTofu) configuration must be valid before init)",
        {"Initializing the backend...": (), "Initializing provider plugins found in the configuration...": ()},
    ),
    Shape(
        InitFinished,
        rf"\s*(?:(?:HCP )?{_TOOL}(?: Cloud)?|Cloud backend) "
        r"(?:has been successfully initialized|initialized in an empty)",
        {
            "OpenTofu has been successfully initialized!": ("OpenTofu",),
            "HCP Terraform has been successfully initialized!": ("Terraform",),
        },
    ),
    Shape(
        ProviderFound,
        r"\s*- (?:Installed|Using previously-installed|Using) (?P<address>\S+/\S+) v(?P<version>\d\S*)",
        {"- Installed example/acme v1.2.3 (unauthenticated)": ("example/acme", "1.2.3")},
    ),
    Shape(Interrupted, r"\s*(?:Enter a value: *)?Interrupt received\.", {"Interrupt received.": ()}, is_proof=False),
    Shape(Cancelled, r"\s*Two interrupts received", {"Two interrupts received. Exiting.": ()}, is_proof=False),
    Shape(
        CrashAnnounced,
        r"\s*(?:!{5,} +)?(?P<tool>TERRAFORM|OPENTOFU|Terraform|OpenTofu) (?:CRASH !{5,}|crashed! This is always)",
        {"!!!!!!!! TERRAFORM CRASH !!!!!!!!": ("TERRAFORM",), "OpenTofu crashed! This is always": ("OpenTofu",)},
    ),
    Shape(
        TraceAnnounced,
        r"\s*Stack trace from the (?P<binary>\S+) plugin",
        {"Stack trace from the terraform-provider-acme plugin:": ("terraform-provider-acme",)},
    ),
    Shape(
        TestShown,
        r'\s*(?:\S+\.(?:tf|tofu)test\.(?:hcl|json)|run "[^"]+")\.\.\. (?:in progress|tearing down|pass|fail|skip)',
        {"tests/a.tftest.hcl... in progress": (), '  run "one"... pass': ()},
    ),
    Shape(
        Tested,
        r"\s*(?:Success|(?P<has_failed>Failure))! \d+ passed, \d+ failed",
        {"Success! 1 passed, 0 failed.": (False,), "Failure! 0 passed, 1 failed, 2 skipped.": (True,)},
    ),
    Shape(Validated, r"\s*Success! The configuration is valid", {"Success! The configuration is valid.": ()}),
    *hosts.SHAPES,
    Shape(
        TellingDetail,
        f".*?(?:{'|'.join(TELLING_DETAILS)})",
        {"failed: The plugin encountered an error, and failed to": ()},
        is_fallback=True,
        starts_anywhere=True,
    ),
)

TRACE_SHAPES = (
    Shape(
        TraceLine,
        r"\s*(?:goroutine \d+ (?:gp=.*)?\[|panic: |PANIC: |fatal error: |FATAL ERROR: |SIG[A-Z]+: |Exception 0x"
        r"|\S*(?:terraform-p|hashicorp/terraform/|opentofu/opentofu/)\S*\((?:0x|\{|\.\.\.|\)$))",
        {"goroutine 7 [running]:": (), "panic: boom": ()},
        is_proof=False,
        is_frequent=True,
    ),
)
