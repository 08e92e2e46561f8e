"""Lines around Terraform's output: the text of an issue, and what shells, CI systems and Terragrunt print."""

from pipeline.scan.events import Event
from pipeline.scan.messages.banner import CommandEchoed, CommandRun, OtherProgram
from pipeline.scan.shapes import Shape


class CommentStarted(Event):
    """The next post of an issue."""


class Heading(Event):
    title: str


class VersionLine(Event):
    """A line with a version number in it, which `grammar.versions` reads."""

    text: str


class PlatformReported(Event):
    platform: str


class TerraformMentioned(Event):
    """A block of configuration, or a command in a sentence. It shows that the report is about Terraform."""


class CommandShown(CommandEchoed):
    executable: str | None


class CommandTyped(CommandShown):
    """A command line after a shell's prompt, or as a CI system prints it before running it."""

    was_killed: bool  # Atlantis prints how the command ended on this same line, above the output.


class CommandNamed(CommandShown):
    """A command line with no prompt. It may not have been run: an issue's steps to reproduce look the same."""


class StderrQuoted(CommandEchoed):
    """Terragrunt ends a failed command by repeating all that Terraform wrote to stderr."""

    folder: str


class QuoteEnded(Event):
    """`exit status 1`, which ends the stderr that Terragrunt repeats."""


class FailureTold(Event):
    """A wrapper says that the command failed, and may go on to repeat its errors."""


class Killed(Event):
    """A shell, a wrapper or the kernel reports that a process was killed."""

    tool: str | None
    names_plugin: bool


_COMMAND = (
    r"(?:(?:[A-Z_]+=\S+|sudo|time) )*"
    r"(?P<executable>(?:\S*[/\\])?(?P<tool>terraform|tofu|terragrunt|tf)(?:[\d.]+|-bin)?)(?:\.exe)? +"
    r"(?P<args>(?:-chdir=\S+ )?(?:init|validate|plan|apply|destroy|refresh|import|test|query|console|output|show)"
)
_PROMPT = r"(?:.{0,120}[$%#>❯➜»λ✗›] ?|➜ +\S+ +(?:git:\S+ )?|\+ |Run |\[command\])"
# How a shell reports a kill, up to the command: `./ci.sh: line 4:  220 Killed    `, `zsh: killed     `.
_BY_SHELL = r"(?:\S+: line \d+: +\d+ Killed(?:: 9)?|(?:zsh:|\[\d+\]\+?(?: +\d+)?) +[Kk]illed) +(?:[A-Z_]+=\S+ )*"
_TOOL = r"\S*(?P<tool>terraform|tofu)(?: |$)"

SHAPES = (
    Shape(
        PlatformReported,
        r"\s*on (?P<platform>(?:linux|darwin|windows|freebsd|openbsd|solaris)_\w+)\s*$",
        {"on darwin_arm64": ("darwin_arm64",)},
        is_proof=False,
    ),
    Shape(
        CommentStarted,
        r"--- comment ---$|\S+ commented (?:on )?(?:[A-Z][a-z]{2} \d|\d+ \w+ ago)",
        {"someone commented Feb 14, 2015": ()},
        is_proof=False,
    ),
    Shape(
        CommandRun,
        r"""(?:.*[ "=])?Running command: \S*(?P<tool>terraform|tofu)\S* (?P<args>[^"]*)""",
        {"level=debug msg=Running command: /bin/terraform apply prefix=[/a]": ("terraform", "apply prefix=[/a]")},
        is_proof=False,
        starts_anywhere=True,
    ),
    Shape(
        CommandTyped,
        rf"\s*{_PROMPT}{_COMMAND}(?: .*)?)$",
        {
            "$ TF_LOG=1 terraform apply -auto-approve": ("terraform", "terraform", "apply -auto-approve"),
            "me@laptop infra % tofu plan": ("tofu", "tofu", "plan"),
            r"PS C:\My Work> .\terraform.exe init": (r".\terraform", "terraform", "init"),
        },
        is_proof=False,
        starts_anywhere=True,
    ),
    Shape(
        CommandTyped,
        r"\s*(?P<executable>/\S+/(?P<tool>terraform|tofu))(?:-bin)? "
        r"(?P<args>(?:-chdir=\S+ )?(?:init|validate|plan|apply|destroy|test)(?: .*)?)$",
        {"/usr/bin/terraform plan -out=x": ("/usr/bin/terraform", "terraform", "plan -out=x")},
        is_proof=False,
    ),
    Shape(
        CommandTyped,
        rf"""(?:.*[ "])?running (?:'sh -c' '|\\?"(?:sh -c )?){_COMMAND}).*["'] in \\?["'][^"']*["']: """
        r"(?:exit status|(?P<was_killed>signal: killed))",
        {
            'running "/bin/tofu1.9.0 plan -input=false" in "/a": signal: killed': (
                "/bin/tofu1.9.0",
                "tofu",
                "plan",
                True,
            )
        },
        starts_anywhere=True,
    ),
    Shape(
        CommandTyped,
        r"\s*Running command (?P<tool>terraform|tofu|terragrunt) with args \[(?P<args>.*)\]",
        {"Running command terraform with args [apply -lock=false]": ("terraform", "apply -lock=false")},
        is_proof=False,
    ),
    Shape(
        CommandNamed,
        rf"\s*{_COMMAND}(?: +-.*)?)\s*$",
        {"terraform apply -auto-approve": ("terraform", "terraform", "apply -auto-approve")},
        is_proof=False,
        is_fallback=True,
    ),
    Shape(
        OtherProgram,
        r"\s*(?:!{5,} )?(?P<program>Terragrunt|PACKER) (?:panic report|CRASH)",
        {"Terragrunt panic report": ("Terragrunt",)},
        is_proof=False,
    ),
    Shape(
        StderrQuoted,
        r'\s*(?:\* )?Failed to execute "\S*(?P<tool>terraform|tofu)[^" ]* ?(?P<args>[^"]*)" in (?P<folder>.+)',
        {'* Failed to execute "terraform apply" in ./vpc': ("terraform", "apply", "./vpc")},
        is_proof=False,
    ),
    Shape(QuoteEnded, r"\s*exit status (?:\d|\d\d)$", {"  exit status 1": ()}, is_proof=False),
    Shape(
        Killed,
        rf"\s*{_BY_SHELL}{_TOOL}",
        {"./ci.sh: line 4:  220 Killed    terraform apply": ("terraform",), "zsh: killed     tofu plan": ("tofu",)},
    ),
    Shape(
        Killed,
        r".*[Kk]illed process \d+ \((?P<tool>terraform|tofu)\)",
        {"[91.2] Out of memory: Killed process 220 (terraform) total-vm:9kB": ("terraform",)},
        starts_anywhere=True,
    ),
    Shape(
        Killed,
        rf"\s*(?:(?:make\S*: \*\*\* .*\] )?Killed(?:: 9)?\s*$|{_BY_SHELL}\x22?\$"
        r"|(?:(?P<names_plugin>.*(?:plugin|provider).*)|[^(]*[ \x22(])?"
        r"(?:signal: killed|OOMKilled|by signal SIGKILL[^:]*|(?:exit|code|status|[Ee]rror):? '?137)[^\w]*$)",
        {
            "Killed": (False,),
            "make: *** [Makefile:4: plan] Killed": (False,),
            'tfenv-exec: line 43: 2711 Killed    "${TF_BIN_PATH}" "$@"': (False,),
            "fish: Job 1, 'terraform plan' terminated by signal SIGKILL (Forced quit)": (False,),
            "Bash exited with code '137'.": (False,),
            "Operation failed: failed running terraform plan (exit 137)": (False,),
            "ERROR: Job failed: exit code 137": (False,),
            'plugin exited: error="signal: killed"': (True,),
        },
        is_proof=False,
        is_fallback=True,
        starts_anywhere=True,
    ),
    Shape(
        FailureTold,
        r"(?:.*[ (](?:exit (?:status|code)|exited with code):? '?\d+['.;:)]*(?: *╷)?"
        r'|.*"(?:msg|std(?:err|out)(?:_lines)?)": ["\[])\s*$',
        {"FatalError{Underlying: error while running command: exit status 1; ╷": ()},
        is_proof=False,
        is_fallback=True,
        starts_anywhere=True,
    ),
    Shape(
        VersionLine,
        r"(?P<text>(?:.{0,300}[ \t(:=*`|])?(?:t(?:erraform|ofu)(?:-provider-[a-z0-9-]+)?[_-])?[Vv]?\d+\.\d+\.\d+"
        r"(?:-[0-9a-z.]+)?(?:_\w+)?(?:[ \t,;)*`|].{0,600}|\.?))$",
        {"Terraform v1.2.3": ("Terraform v1.2.3",), "1.6.0": ("1.6.0",)},
        is_proof=False,
        is_fallback=True,
        starts_anywhere=True,
    ),
    Shape(
        Heading,
        r"(?P<title>#{1,6} +[A-Z].*|\s*(?:[*-] )?\*\*[^*]+\*\*:?\s*|[A-Za-z ]{0,40}[Vv]ersion(?:s|\(s\))?:?\s*)$",
        {"### Terraform Version": ("### Terraform Version",)},
        is_proof=False,
        is_fallback=True,
    ),
    Shape(
        TerraformMentioned,
        r'(?:resource|data) "[a-z0-9]+_\w+" "|provider "[\w-]+" \{|terraform \{'
        r"|.*\b(?:[Tt]erraform|tofu|terragrunt) (?:run-all )?(?:init|plan|apply|destroy|import)\b",
        {'resource "acme_vm" "a" {': (), "Then `terraform apply` fails.": ()},
        is_proof=False,
        is_fallback=True,
        starts_anywhere=True,
    ),
)
