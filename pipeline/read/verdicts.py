"""Reads a tracker's verdicts on an issue: which other issue it is a duplicate of, and which release fixes it.

Anyone can comment, and a wrong verdict is worse than none. So only a plain statement by the right person counts:
"Fixed in v3.7.0" by a maintainer does, and "This should be fixed in v3.7.0" or "Fixed in the SDK 2.1.0" does not.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

_MAINTAINERS = {"OWNER", "MEMBER", "COLLABORATOR"}
_RELEASE_BOTS = {"github-actions", "hashibot"}

_VERSION = r"v?(?P<version>\d{1,8}\.\d{1,8}\.\d{1,12}(?:-[0-9A-Za-z]+(?:\.[0-9A-Za-z]+)*)?)(?!\.?\w)"
# `v3.7.0`, `AWS Provider 3.7.0`
_MILESTONE = re.compile(rf"(?P<before>(?:\S+ ){{0,4}}){_VERSION}", re.IGNORECASE)
# `This functionality has been released in v3.7.0 of the Terraform AWS Provider`
_FIX = re.compile(
    r"\b(?:fixed|resolved|released|shipped|fix (?:is|was) (?:available|included|out)) (?:in|with|as of|since) "
    rf"(?P<before>(?:\S+ ){{0,4}}?){_VERSION}(?: of (?P<after>[\w/ -]{{1,60}}))?",
    re.IGNORECASE,
)
# `Duplicate of #12`, `dupe of OWNER/REPO#12`, `duplicates https://github.com/OWNER/REPO/issues/12`
_DUPLICATE = re.compile(
    r"\b(?:duplicate of|dupe? of|duplicates):? (?:issue )?"
    r"(?:(?P<url>https?://[^/\s]+/[\w.-]+/[\w.-]+/issues/\d+)|(?P<repository>[\w.-]+/[\w.-]+)?#(?P<number>\d+))",
    re.IGNORECASE,
)
# `This isn't fixed in 1.2.3`, `probably a duplicate of #12`
_DOUBT = re.compile(
    r"n['’]t\b|\b(?:not|never|no longer|if|unless|whether|maybe|may|might|could|should|would|will|perhaps"
    r"|possibl[ey]|probably|likely|partly|partially|supposed(?:ly)?|thought|hopefully|similar|another|different)\b",
    re.IGNORECASE,
)
# `Fixed in 2.1.0 upstream`: the version is another program's.
_ELSEWHERE = re.compile(r"\b(?:upstream|sdk|library|dependency)\b", re.IGNORECASE)
# In `fixed in the latest release 1.2.3`, the words before the version name no other program.
_FILLER = {"the", "this", "our", "version", "release", "latest", "new", "recent", "cli"}
# `Fixed in #34, released in v1.2.3`
_PULL_REQUEST = re.compile(r"(?:PR )?#\d+,?(?: and)? released in ", re.IGNORECASE)
# Where the program's name ends in `v1.2.3 of the provider which is out now`.
_NAME_END = re.compile(r" (?:which|that|and|so|by|via|on|in|with|as|-) ")


class Comment(NamedTuple):
    body: str
    association: str | None  # GitHub's `author_association`, such as `MEMBER`.
    login: str | None
    # Whether its author closed the issue. That shows a maintainer where `association` does not: to the token of GitHub
    # Actions, a private member of the organisation is only a `CONTRIBUTOR`.
    is_by_closer: bool

    @property
    def is_by_maintainer(self) -> bool:
        return self.association in _MAINTAINERS or self.is_by_closer

    @property
    def is_by_release_bot(self) -> bool:
        return (self.login or "").removesuffix("[bot]") in _RELEASE_BOTS


def may_be_verdict(body: str) -> bool:
    """Whether the comment names a fix or a duplicate, so that it matters who wrote it."""
    return any(_FIX.search(statement) or _DUPLICATE.search(statement) for statement in _statements(body))


def duplicate_of(url: str, facts: Mapping[str, Any], comments: Sequence[Comment]) -> str | None:
    """The URL of the issue that this one repeats. Neither `gh` nor the REST API gives it, so it comes from comments.

    A maintainer's latest holds. If the issue was closed as a duplicate, anyone's will do, provided that all agree.
    """
    if facts.get("state_reason") == "reopened" or not facts["repository"]:
        return None
    is_labelled = facts.get("state") == "closed" and "duplicate" in map(str.lower, facts.get("labels", ()))
    trusted = [comment for comment in comments if comment.is_by_maintainer]
    others = comments if is_labelled or facts.get("state_reason") == "duplicate" else []

    def targets(comments: Sequence[Comment]) -> list[str]:
        matches = (_DUPLICATE.search(statement) for comment in comments for statement in _statements(comment.body))
        plain = (match for match in matches if match and not _DOUBT.search(match.string, 0, match.start()))
        return [target for match in plain if (target := _url_of_original(url, match)) != url]

    if found := targets(trusted):
        return found[-1]
    found = targets(others)
    return found[0] if len(set(found)) == 1 else None


def _url_of_original(url: str, match: re.Match[str]) -> str:
    host, owner, name = url.rsplit("/", 4)[:3]
    return match["url"] or f"{host}/{match['repository'] or f'{owner}/{name}'}/issues/{match['number']}"


def fix_of(
    facts: Mapping[str, Any], milestone: str | None, comments: Sequence[Comment]
) -> tuple[str, str] | tuple[None, None]:
    """The version with the fix, and where that comes from: `milestone` or `comment`."""
    repository = facts["repository"] or ""
    is_completed = facts.get("state") == "closed" and facts.get("state_reason") == "completed"
    planned = _MILESTONE.fullmatch((milestone or "").strip())
    if is_completed and planned and _names_own_program(planned["before"], repository):
        return planned["version"], "milestone"
    # The release bot writes "released in" on every issue of a milestone, also one that was closed without a fix.
    is_fixable = facts.get("state_reason") not in ("not_planned", "duplicate")
    for comment in reversed(comments):
        if not (comment.is_by_maintainer or (comment.is_by_release_bot and is_fixable)):
            continue
        for statement in _statements(comment.body):
            if (fix := _FIX.search(statement)) and not (_DOUBT.search(statement) or _ELSEWHERE.search(statement)):
                names = f"{_PULL_REQUEST.sub('', fix['before'])} {_NAME_END.split(fix['after'] or '')[0]}"
                if _names_own_program(names, repository):
                    return fix["version"], "comment"
    return None, None


def _names_own_program(names: str, repository: str) -> bool:
    """Whether the words beside a version name the repository's own program, or none.

    For `hashicorp/terraform-provider-aws`, "the AWS provider" does. "Terraform" and "the Google provider" do not.
    """
    words = set(re.findall("[a-z0-9]+", names.lower())) - _FILLER
    own = set(re.findall("[a-z0-9]+", repository))
    if "provider" in own and "provider" not in words and "terraform" in words:
        return False
    return words <= own


def _statements(body: str) -> Iterator[str]:
    """A comment's sentences, without quotations, code blocks, HTML comments and questions."""
    is_fenced = False
    for line in re.sub(r"<!--.*?(?:-->|\Z)", "", body, flags=re.DOTALL).splitlines():
        if line.lstrip().startswith(("```", "~~~")):
            is_fenced = not is_fenced
        elif not is_fenced and not line.lstrip().startswith(">"):
            plain = re.sub(r"[*`]", "", re.sub(r"\[([^\[\]]*)\]\(([^()\s]*)\)", _link_as_text, line))
            yield from (one for one in re.split(r"(?<=[.!?;])\s", plain) if "?" not in one[-3:])


def _link_as_text(link: re.Match[str]) -> str:
    """A Markdown link's URL if it leads to an issue, else its text: `[v1.2.3](https://...)` reads `v1.2.3`."""
    return link[2] if "/issues/" in link[2] else link[1]
