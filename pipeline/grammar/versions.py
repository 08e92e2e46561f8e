"""The versions that a reporter gives: as `terraform version` prints them, in an issue form's field, or in words."""

import re
from typing import NamedTuple

# `v1.5.7`, `1.6.0-beta1`. Not part of a path, or of an IP address such as 10.0.0.1.
_NUMBER = r"(?:[Vv](?:\. )?)?(\d+\.\d+\.\d+(?:-(?:dev|alpha|beta|rc|pre|oci)[0-9a-z.-]*)?)(?![\w/]|\.\d)"
_TOOL = r"(terraform|opentofu|tofu|tf(?= version))(?: core| cli)?"
# Markdown, and the sign of a list's item or a diff's line.
_MARKUP = re.compile(r"[*`#|]|^\s*[+-] ")
# `Terraform v1.5.7`, `terraform_version: 1.5.7`, `aws 5.1.0, Terraform 1.5.7`
_STATED = re.compile(rf"(?:^|version:? +|[,;] ){_TOOL}(?:[ _]version)?(?: is)?[ :=-]+{_NUMBER}", re.IGNORECASE)
# Anywhere in a sentence: `since Terraform 1.5.7`.
_IN_WORDS = re.compile(rf"\b{_TOOL}(?: version)? {_NUMBER}", re.IGNORECASE)
# The words before a version that show it to be the one in use: `I am using`, `we're on`.
_IN_USE = re.compile(
    r"(?:^|\b(?:am|are|I|we)|['’](?:m|re)) ?(?:currently )?(?:using|running|use|run|on) $", re.IGNORECASE
)
# Words after a version that make it one of several, or an earlier one: `, 1.6.0`, `or later`, `worked`.
_NOT_THIS_RUN = re.compile(
    rf" ?(?:(?:,|and|or|to|&|/|->?) ?{_NUMBER}|\+$|\+ [^p]"
    r"|(?:and|or) (?:later|newer|above|higher|up|earlier|older|below)"
    r"|(?:works|worked|was|did|will|introduce[ds]|add(?:ed|s)|changed|removed|deprecated|fixe[ds])\b)"
)
# `/opt/terraform/1.5.7/x64/terraform`, `/home/me/bin/terraform1.5.7`
_INSTALLED = re.compile(r"(terraform|tofu)[/\\]?(\d+\.\d+\.\d+)(?:$|[/\\]\w+[/\\]\1$)")
_PLATFORM = re.compile(r"\b(?:linux|darwin|windows|freebsd|openbsd|solaris)_[a-z0-9]+")
# As "terraform version" lists them: `+ provider registry.terraform.io/hashicorp/aws v5.1.0`, `provider.aws v2.7.0`.
_LISTED_PROVIDER = re.compile(r"(?:^|\+ )provider[. ]([\w./-]+) v(\d\S*)")
# `registry.terraform.io/hashicorp/aws v5.1.0`, `Provider version(s): hashicorp/aws 5.1.0`
_ADDRESSED_PROVIDER = re.compile(
    rf"(?:^(?=registry\.)|provider[\w() ]*: )([\w.-]+(?:/[\w-]+){{1,2}}):? {_NUMBER}", re.I
)
# `AWS Provider Version: 5.1.0`, `Terraform 1.5.7 and AWS provider 5.1.0`
_NAMED_PROVIDER = re.compile(
    rf"(?:^|\d(?:,| and| with) )(?:terraform |the )?(?:([a-z0-9]+) )?provider(?: version)?[ :=-]+{_NUMBER}",
    re.IGNORECASE,
)
# The heading of an issue form's field: `AzureRM Provider Version`.
_PROVIDER_TITLE = re.compile(r"(?:terraform )?(?:([a-z0-9]+) )?provider version", re.IGNORECASE)
# `terraform_1.4.0_linux_amd64`, `terraform-provider-aws_v5.1.0_x5`
_FILE_NAME = re.compile(
    r"(?<![\w/\\.-])(terraform|tofu)(?:-provider-([a-z0-9-]+?))?[_-]v?(\d+\.\d+\.\d+(?:-[a-z]+\d+)?)(?:_\w+)?"
)
# The heading of an issue form's field: `Terraform Version`, `What version of Terraform are you using?`
_CORE_TITLE = re.compile(
    rf"(?:current |wh\w+ version of )?{_TOOL}(?:(?: (?:and|&) .*)? version| (?:are|do) you|$)",
    re.IGNORECASE,
)
# Words that stand before "provider" and are no provider's name.
_NO_PROVIDERS = ("terraform", "opentofu", "the", "affected", "cloud", "your")


class Versions(NamedTuple):
    tool: str | None = None
    version: str | None = None
    platform: str | None = None
    providers: tuple[tuple[str, str], ...] = ()  # Each name or address, with its version. The name may be empty.
    mentioned: str | None = None  # A version of core that prose names, and that need not be the one that ran.


def read_versions(line: str, heading: str | None) -> Versions:
    """Reads one line of a report. `heading` is the heading just above it, if any."""
    text, title = _FILE_NAME.sub(_as_version_output, _plain(line)), _plain(heading or "")
    providers = _LISTED_PROVIDER.findall(text) or _ADDRESSED_PROVIDER.findall(text)
    if named := _NAMED_PROVIDER.search(text):
        providers.append((_provider_name(named[1]), named[2]))
    platform = _PLATFORM.search(text)
    core, in_words = _CORE_TITLE.match(title), _IN_WORDS.search(text)
    # "I am using Terraform 1.5.7" counts only if it is the line's one candidate.
    candidates = [found for found in _IN_WORDS.finditer(text) if _is_alone(found, text)]
    in_use = candidates[0] if len(candidates) == 1 and _IN_USE.search(text[: candidates[0].start()]) else None
    stated = in_use or _STATED.search(text) or (in_words if core and "out of date" not in text else None)
    if stated and _is_alone(stated, text):
        return Versions(_tool(stated[1]), stated[2], platform and platform[0], tuple(providers))

    # A number alone on its line is the version of whatever the heading asks for.
    if not providers and (bare := re.match(_NUMBER, text)) and _is_alone(bare, text):
        if core and "provider" not in title.lower():
            return Versions(_tool(core[1]), bare[1], platform and platform[0])
        if provider := _PROVIDER_TITLE.match(title):
            providers.append((_provider_name(provider[1]), bare[1]))
    return Versions(providers=tuple(providers), mentioned=in_words and in_words[2])


def read_executable(path: str) -> Versions:
    """The version in the path of Terraform's executable. Version managers give each release its own folder or file."""
    installed = _INSTALLED.search(path)
    return Versions(_tool(installed[1]), installed[2]) if installed else Versions()


def _as_version_output(file: re.Match[str]) -> str:
    """Rewrites a file name such as `terraform_1.4.0_linux_amd64` the way `terraform version` would print it."""
    return f"+ provider {file[2]} v{file[3]}" if file[2] else f"{file[1]} v{file[3]}"


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub(" ", text).split())


def _provider_name(word: str | None) -> str:
    """Empty if the word before "provider" is not a name."""
    return "" if word is None or word.lower() in _NO_PROVIDERS else word.lower()


def _tool(name: str) -> str:
    return "opentofu" if "tofu" in name.lower() else "terraform"


def _is_alone(found: re.Match[str], text: str) -> bool:
    """False in `1.5.7, 1.6.0` or `1.5.7 and 1.6.0`, which do not say what the log is from."""
    return not _NOT_THIS_RUN.match(text, found.end())
