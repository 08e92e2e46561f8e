"""Messages about finding, starting and stopping plugins.

Other HashiCorp programs use the same plugin library, so most of these do not prove that a log is Terraform's.
"""

from pipeline.scan.envelopes import GO_STAMP, PLUGIN_ENVELOPE
from pipeline.scan.events import Event
from pipeline.scan.messages.banner import Interrupted
from pipeline.scan.shapes import Shape


class PluginFound(Event):
    path: str


class ProviderFound(Event):
    address: str
    version: str
    path: str | None  # Set for a copy found in a mirror or a cache. None for one that the run has installed.


class ProcessEvent(Event):
    path: str | None
    pid: int | None


class PluginStarting(ProcessEvent):
    args: str | None


class PluginStarted(ProcessEvent):
    """From 0.12."""


class PluginExited(ProcessEvent):
    error: str | None  # Releases before 0.12 log none.


class PluginLingered(Event):
    """A plugin did not exit when asked to, and core is about to kill it."""


class PluginComplained(Event):
    """A plugin logs an error. One that gives up with Go's `log.Fatal` does so just before it exits."""

    text: str


class PluginAwaited(Event):
    """Core waits for a plugin's handshake."""


class PluginConnected(Event):
    """From 0.12: the handshake is done. The line does not say with which plugin."""


class PluginReady(Event):
    """A plugin announces the address that it listens on."""


_HOST = r"(?:plugin: |provider: |provisioner: )?"
_PATH = "/p/terraform-provider-acme"

SHAPES = (
    Shape(
        PluginFound,
        # 0.2.1 to 0.3 print "Discoverd".
        r"Discovere?d plugin: \S+ = (?P<path>.*terraform-provi.+)",
        {f"Discoverd plugin: acme = {_PATH}": (_PATH,)},
    ),
    Shape(
        PluginFound,
        r'found (?:(?:legacy )?provi(?:der|sioner) |valid plugin: "[^"]*", "[^"]*", )"(?P<path>.*terraform-provi.+)"',
        {f'found valid plugin: "acme", "1.0.0", "{_PATH}"': (_PATH,)},
    ),
    Shape(
        ProviderFound,
        r"getproviders\.SearchLocalDirectory: found (?P<address>\S+) v(?P<version>\S+) for \w+ at "
        r"(?:.*\.terraform[/\\](?:providers|plugins)[/\\]|(?P<path>.+))",
        {"getproviders.SearchLocalDirectory: found x/acme v1.0.0 for linux_amd64 at /p": ("x/acme", "1.0.0", "/p")},
    ),
    Shape(
        PluginAwaited,
        _HOST + "waiting for RPC address:",
        {f"provider: waiting for RPC address: path={_PATH}": ()},
        is_proof=False,
    ),
    Shape(PluginConnected, _HOST + "using plugin:", {"provider: using plugin: version=5": ()}, is_proof=False),
    Shape(
        PluginStarting,
        _HOST + r"[Ss]tarting plugin: (?P<path>[^=]+) \[\]string\{(?P<args>.*)",
        {f'Starting plugin: {_PATH} []string{{"x"}}': (_PATH, '"x"}')},
        is_proof=False,
    ),
    Shape(
        PluginStarting,
        _HOST + r"starting plugin:(?:.*? args=(?P<args>.*))?",
        {f"provider: starting plugin: path={_PATH} args=[x]": ("[x]", _PATH)},
        fields={"path": "path"},
        is_proof=False,
    ),
    Shape(
        PluginStarted,
        _HOST + "plugin started:",
        {f"plugin: plugin started: path={_PATH} pid=7": (_PATH, 7)},
        fields={"path": "path", "pid": "pid"},
        is_proof=False,
    ),
    Shape(
        PluginExited,
        _HOST + "plugin process exited:",
        {f'provider: plugin process exited: plugin={_PATH} id=7 error="exit status 2"': (_PATH, 7, "exit status 2")},
        fields={"path": "path|plugin", "pid": "pid|id", "error": "error"},
        is_proof=False,
    ),
    Shape(
        PluginExited,
        _HOST + r"(?P<path>(?:[/.~]|[A-Za-z]:|terraform).*): plugin process exited$",
        {f"plugin: {_PATH}: plugin process exited": (_PATH,)},
        is_proof=False,
    ),
    Shape(
        PluginLingered,
        _HOST + "plugin failed to exit gracefully",
        {"provider: plugin failed to exit gracefully": ()},
        is_proof=False,
    ),
)

# Lines that a plugin writes and core relays. Older plugins put their own time first: `2015/01/02 03:04:05 `.
_OWN_ENVELOPE = f"(?:{PLUGIN_ENVELOPE})?(?:plugin: ?|plugin )?"

RELAYED_SHAPES = (
    Shape(
        PluginReady,
        _OWN_ENVELOPE + "[Pp]lugin address:",
        {"2015/01/02 03:04:05 Plugin address: unix /tmp/p": (), "plugin address: network=unix address=/tmp/p": ()},
        is_proof=False,
    ),
    Shape(
        Interrupted,
        _OWN_ENVELOPE + "[Rr]eceived interrupt signal",
        {"plugin received interrupt signal, ignoring: count=1": ()},
        is_proof=False,
    ),
    Shape(
        PluginComplained,
        rf"(?:{GO_STAMP} )?\[(?:ERROR|ERR|FATAL)\] +(?P<text>.+)",
        {"2022/01/02 03:04:05 [ERROR] no configuration": ("no configuration",)},
        is_proof=False,
        is_fallback=True,
    ),
)
