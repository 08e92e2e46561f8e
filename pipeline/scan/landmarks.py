"""Beginnings of lines that can only be Terraform's or Go's. Whatever stands before one was put there by another."""

from pipeline.grammar.addresses import RESOURCE
from pipeline.scan.envelopes import ENVELOPE, LEVEL

_END = r'(?:[ \t]*$|\\[nr]|")'  # Of the line, which may be a quoted field of the wrapper's.

# How core's commonest messages begin, and the lines that it relays.
CORE_WORDS = (
    r"(?:vertex |dag/walk: |(?:[^ ]+: )?eval: |GRPCProvider|(?:provider|provisioner|plugin|sdk)[.:]|terraform-provi"
    r"|(?:Terraform|OpenTofu|Go runtime) version: |CLI (?:command )?args: |backend/local: |statemgr\.|Meta\.Backend: "
    r"|[A-Za-z]+Transformer: |(?:Executing|Completed) graph transform|Starting graph walk|\[walk[A-Z])"
)
# Those of core's messages that no event is made of, or that other programs share but for the plugin's name.
CORE_ONLY = (
    r"^(?:backend/local: |statemgr\.|Meta\.Backend: |[A-Za-z]+Transformer: |created provider logger"
    r"|checking for provi(?:der|sioner) in |provi(?:der|sioner): .*terraform-provi|plugin: .*path=.*terraform-provi)"
)
UNSTAMPED = rf"{LEVEL} +{CORE_WORDS}"  # Reporters and log viewers take the time off.
LOG = rf'{ENVELOPE}{CORE_WORDS}|{UNSTAMPED}|\{{ ?\\?"@(?:caller|level|message|module|timestamp)'
TRACEBACK = (
    rf"goroutine [0-9]+ (?:gp=[^\[]*)?\[[^\]]+\]:{_END}|panic: |fatal error: |\[signal (?:SIG|0x)"
    r"|(?:created by )?(?:[a-z0-9.-]+\.[a-z]+/|terraform-provi|runtime[./]|main\.)[^ ]+\((?:0x|\{0x|\{\{|\.\.\.\))"
    r"|created by [a-z0-9.-]+\.[a-z]+/"
)
# Summaries that no other program words this way.
OWN_SUMMARIES = (
    r"Plugin did not respond|The [^ ]+ plugin crashed|Failed to load plugin schemas|Could not load plugin"
    r"|Provider (?:produced (?:inconsistent|invalid|null|an? )|returned invalid|configuration not present)"
    r"|Error acquiring the state lock|Failed to (?:query available provider|install provider|get existing workspaces)"
    r"|Inconsistent dependency lock file|Backend (?:initialization required|configuration changed)|Saved plan is stale"
    r"|Required plugins are not installed|Incompatible provider version|Unsupported Terraform Core version"
    r"|Invalid (?:for_each|count) argument|Reference to undeclared |Cycle: .*\(expand\)"
    r"|Failed to instantiate provider |Missing required provider"
)
SUBJECT = rf"{RESOURCE}(?: \([a-z][^)]*\))?: "  # Of a line about a resource: `acme_widget.a (deposed object 1f): `.
PROVISIONER = rf"{RESOURCE} \([a-z-]+\): "  # Before each line of its output.
PROGRESS = rf"{SUBJECT}(?:(?:Still )?[A-Za-z]+ing(?: state)?\.\.\.|[A-Z][a-z]+ complete)"
CONSOLE = (
    rf"{PROGRESS}|[╷╵]{_END}|│ (?:Error|Warning): |with {RESOURCE},{_END}|on [^ ]+\.(?:tf|tofu) line [0-9]"
    rf"|Error: (?:{OWN_SUMMARIES})|The plugin encountered an error|This is a bug in the provider|Stack trace from the "
    r"|!{5,} (?:TERRAFORM|OPENTOFU) CRASH|Initializing (?:the backend|modules|provider plugins)"
    r"|(?:Terraform|OpenTofu) (?:has been successfully|will perform the|used the selected)"
    r"|Plan: [0-9]+ to |No changes\. (?:Your|Infra)|(?:Apply|Destroy) complete! Resources|Error applying plan:"
    r"|Terraform does not automatically rollback"
)
ANY = f"(?:{LOG}|{TRACEBACK}|{CONSOLE})"
HINT = "Error: "  # Too common to be a landmark, and enough to bear one out.
MARKS = r'|\])}>:;="»'  # What a prefix ends in, if not in white space.
# Of a diagnostic's box. Windows misreads them in one code page or another.
TOP_CORNERS, BOTTOM_CORNERS = ("╷", "â•·", "Γò╖", "ÔòÀ"), ("╵", "â•µ", "Γò╡", "ÔòÁ")
