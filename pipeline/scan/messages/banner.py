"""Messages with which core's log opens and closes: the version banner, the arguments, an interrupt, the shutdown."""

from pipeline.scan.events import Event, TornLine
from pipeline.scan.shapes import Shape


class Opening(Event):
    tool: str
    version: str
    prerelease: str | None

    @property
    def full_version(self) -> str:
        return f"{self.version}-{self.prerelease}" if self.prerelease and "-" not in self.version else self.version


class Banner(Opening):
    """The log's first line."""


class Preamble(Event):
    """A line that some releases log just above the banner."""


class GoVersion(Event):
    version: str


class CliArgs(Event):
    is_merged: bool  # `CLI command args`, which includes TF_CLI_ARGS and leaves out the executable.
    args: str  # As Go prints a list.

    @property
    def is_built_in_plugins(self) -> bool:
        """Whether they start a built-in plugin. From 0.7 to 0.14, core runs its own executable again for each one."""
        return '"internal-plugin"' in self.args


class HomeDetected(Event):
    """Before 0.3.1 a run opens with this line, and repeats it later."""


class Shutdown(Event):
    """Core's last line, up to 0.11."""


class Interrupted(Event):
    """The first Ctrl-C."""


class Cancelled(Event):
    """The second Ctrl-C, after which core exits without waiting for work under way."""


class OtherProgram(Event):
    """A line that names another program whose log or crash looks like Terraform's, such as Packer."""

    program: str


class CommandEchoed(Event):
    tool: str
    args: str


class CommandRun(CommandEchoed):
    """Terragrunt logs the command that it runs."""


SHAPES = (
    Shape(
        Banner,
        # Up to 0.14 a commit follows the pre-release word, and either may be empty.
        r"(?P<tool>Terraform|OpenTofu) version: v?(?P<version>\d+\.\d+\.\d+[\w.+-]*)"
        r"(?: (?P<prerelease>(?:dev|alpha|beta|rc|pre|oci)\S*))?",
        {
            "Terraform version: 0.3.6  4e11ed4327fa+CHANGES": ("Terraform", "0.3.6", None),
            "OpenTofu version: 1.9.0 beta2": ("OpenTofu", "1.9.0", "beta2"),
        },
    ),
    Shape(
        Preamble,
        r"Adding temp file log sink: |Log levels other than TRACE are currently unreliable",
        {"Adding temp file log sink: /tmp/terraform-log1": ()},
    ),
    Shape(GoVersion, r"Go runtime version: (?P<version>go\S+)", {"Go runtime version: go1.8": ("go1.8",)}),
    Shape(
        CliArgs,
        r"CLI (?P<is_merged>command )?args: \[\]string[{(](?P<args>.*)",
        {'CLI command args: []string{"plan"}': (True, '"plan"}')},
    ),
    Shape(
        HomeDetected,
        r"Detected home directory from env var",
        {"Detected home directory from env var: /home/u": ()},
        is_proof=False,
    ),
    Shape(
        Shutdown,
        r"(?:plugin: )?waiting for all plugin processes to complete",
        {"plugin: waiting for all plugin processes to complete...": ()},
        is_proof=False,
    ),
    Shape(
        Interrupted,
        r"\w+: Stop called, initiating interrupt sequence|backend/local: Failed to request user input .*: interrupted",
        {
            "terraform: Stop called, initiating interrupt sequence": (),
            'backend/local: Failed to request user input for variable "region": interrupted': (),
        },
    ),
    Shape(
        Cancelled,
        r"(?:backend/local: )?running operation (?:was forcefully )?canceled",
        {"backend/local: running operation was forcefully canceled": ()},
    ),
    Shape(
        OtherProgram,
        r"(?P<program>Packer) (?:version:|Target OS)",
        {"Packer version: 0.8.6": ("Packer",)},
        is_proof=False,
    ),
    Shape(
        # Terragrunt up to 0.27 writes Go log lines of its own.
        CommandRun,
        r"Running command: \S*(?P<tool>terraform|tofu)\S* (?P<args>.*)",
        {"Running command: terraform plan": ("terraform", "plan")},
        is_proof=False,
    ),
    Shape(TornLine, r"""vertex (?:"(?:[^"\\]|\\.)*|'[^']*)$""", {'vertex "acme_wid': ()}),
)
