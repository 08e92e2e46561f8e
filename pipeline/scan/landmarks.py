"""A landmark is the beginning of a line that only Terraform or Go prints, such as `goroutine 7 [running]:`.

So whatever stands before a landmark was put there by another program. prefixes.py learns prefixes from that.
"""

from pipeline.grammar.addresses import RESOURCE
from pipeline.scan.envelopes import ENVELOPE, LEVEL

_END = r'(?:[ \t]*$|\\[nr]|")'  # The line's end, even if a wrapper has put the line in quotes.

# How core's commonest messages begin, and the lines that it relays.
CORE_WORDS = (
    r"(?:vertex |dag/walk: |(?:[^ ]+: )?eval: |GRPCProvider|(?:provider|provisioner|plugin|sdk)[.:]|terraform-provi"
    r"|(?:Terraform|OpenTofu|Go runtime) version: |CLI (?:command )?args: |backend/local: |statemgr\.|Meta\.Backend: "
    r"|[A-Za-z]+Transformer: |(?:Executing|Completed) graph transform|Starting graph walk|\[walk[A-Z])"
)
# Messages that prove a log to be Terraform's, though they give no event. Packer and Vault log the same lines about
# plugins, so those count only if they name a provider.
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
SUBJECT = rf"{RESOURCE}(?: \([a-z][^)]*\))?: "  # `acme_widget.a: `, `acme_widget.a (deposed object 1f): `
PROVISIONER = rf"{RESOURCE} \([a-z-]+\): "  # `acme_widget.a (local-exec): `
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
HINT = "Error: "  # Too common to be a landmark. It can only confirm a prefix that a landmark has shown.
MARKS = r'|\])}>:;="»'  # The characters that a prefix may end in, besides white space.
# The corners of a diagnostic's box, and how they come out when Windows reads them in the wrong code page.
TOP_CORNERS, BOTTOM_CORNERS = ("╷", "â•·", "Γò╖", "ÔòÀ"), ("╵", "â•µ", "Γò╡", "ÔòÁ")
