"""The versions that a reporter gives: as `terraform version` prints them, in an issue form's field, or in words."""

import re
from typing import NamedTuple

_NUMBER = r"(?:[Vv](?:\. )?)?(\d+\.\d+\.\d+(?:-(?:dev|alpha|beta|rc|pre|oci)[0-9a-z.-]*)?)(?![\w/]|\.\d)"
_TOOL = r"(terraform|opentofu|tofu|tf(?= version))(?: core| cli)?"
_MARKUP = re.compile(r"[*`#|]|^\s*[+-] ")
_STATED = re.compile(rf"(?:^|version +|[,;] ){_TOOL}(?:[ _]version)?(?: is)?[ :=-]+{_NUMBER}", re.IGNORECASE)
_IN_WORDS = re.compile(rf"\b{_TOOL}(?: version)? {_NUMBER}", re.IGNORECASE)
_IN_USE = re.compile(
    r"(?:^|\b(?:am|are|I|we)|['’](?:m|re)) ?(?:currently )?(?:using|running|use|run|on) $", re.IGNORECASE
)
# Words after a version that make it one of several, or a matter of history.
_NOT_THIS_RUN = re.compile(
    rf" ?(?:(?:,|and|or|to|&|/|->?) ?{_NUMBER}|\+$|\+ [^p]"
    r"|(?:and|or) (?:later|newer|above|higher|up|earlier|older|below)"
    r"|(?:works|worked|was|did|will|introduce[ds]|add(?:ed|s)|changed|removed|deprecated|fixe[ds])\b)"
)
_INSTALLED = re.compile(r"(terraform|tofu)[/\\]?(\d+\.\d+\.\d+)(?:$|[/\\]\w+[/\\]\1$)")
_PLATFORM = re.compile(r"\b(?:linux|darwin|windows|freebsd|openbsd|solaris)_[a-z0-9]+")
_LISTED_PROVIDER = re.compile(r"(?:^|\+ )provider[. ]([\w./-]+) v(\d\S*)")
_ADDRESSED_PROVIDER = re.compile(
    rf"(?:^(?=registry\.)|provider[\w() ]*: )([\w.-]+(?:/[\w-]+){{1,2}}):? {_NUMBER}", re.I
)
_NAMED_PROVIDER = re.compile(rf"(?:terraform )?([a-z0-9]+) provider(?: version)?[ :=-]+{_NUMBER}", re.IGNORECASE)
_PROVIDER_TITLE = re.compile(r"(?:terraform )?(?:([a-z0-9]+) )?provider version", re.IGNORECASE)
_FILE_NAME = re.compile(
    r"(?<![\w/\\.-])(terraform|tofu)(?:-provider-([a-z0-9-]+?))?[_-]v?(\d+\.\d+\.\d+(?:-[a-z]+\d+)?)(?:_\w+)?"
)
_CORE_TITLE = re.compile(
    rf"(?:current |wh\w+ version of )?{_TOOL}(?:(?: (?:and|&) .*)? version| (?:are|do) you)",
    re.IGNORECASE,
)
_NO_PROVIDERS = ("terraform", "opentofu", "the", "affected", "cloud", "your")


class Versions(NamedTuple):
    tool: str | None = None
    version: str | None = None
    platform: str | None = None
    providers: tuple[tuple[str, str], ...] = ()  # Each name or address, with its version. The name may be empty.
    mentioned: str | None = None  # A version of core that prose names, and that need not be the one that ran.


def read_versions(line: str, heading: str | None) -> Versions:
    """`heading` is the one just above the line, if any."""
    text, title = _FILE_NAME.sub(_in_words, _plain(line)), _plain(heading or "")
    providers = _LISTED_PROVIDER.findall(text) or _ADDRESSED_PROVIDER.findall(text)
    if (named := _NAMED_PROVIDER.match(text)) and named[1].lower() not in _NO_PROVIDERS:
        providers.append((named[1].lower(), named[2]))
    platform = _PLATFORM.search(text)
    core, in_words = _CORE_TITLE.match(title), _IN_WORDS.search(text)
    rivals = [found for found in _IN_WORDS.finditer(text) if _is_alone(found, text)]
    in_use = rivals[0] if len(rivals) == 1 and _IN_USE.search(text[: rivals[0].start()]) else None
    stated = in_use or _STATED.search(text) or (in_words if core and "out of date" not in text else None)
    if stated and _is_alone(stated, text):
        return Versions(_tool(stated[1]), stated[2], platform and platform[0], tuple(providers))

    if not providers and (bare := re.match(_NUMBER, text)) and _is_alone(bare, text):
        if core and "provider" not in title.lower():
            return Versions(_tool(core[1]), bare[1], platform and platform[0])
        if provider := _PROVIDER_TITLE.match(title):
            name = (provider[1] or "").lower()
            providers.append(("" if name in _NO_PROVIDERS else name, bare[1]))
    return Versions(providers=tuple(providers), mentioned=in_words and in_words[2])


def read_executable(path: str) -> Versions:
    """Installers keep each release in a folder or a file of its own."""
    installed = _INSTALLED.search(path)
    return Versions(_tool(installed[1]), installed[2]) if installed else Versions()


def _in_words(file: re.Match[str]) -> str:
    """`terraform_1.4.0_linux_amd64` or `terraform-provider-aws_v5.1.0_x5`, as `terraform version` would put it."""
    return f"+ provider {file[2]} v{file[3]}" if file[2] else f"{file[1]} v{file[3]}"


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub(" ", text).split())


def _tool(name: str) -> str:
    return "opentofu" if "tofu" in name.lower() else "terraform"


def _is_alone(found: re.Match[str], text: str) -> bool:
    """False in `1.5.7, 1.6.0` or `1.5.7 and 1.6.0`, which do not say what the log is from."""
    return not _NOT_THIS_RUN.match(text, found.end())
