"""Links to a program's issue tracker and to lines of its source. A link that cannot be derived is None."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TypedDict

from pipeline.analysis.triage.scope import Scope
from pipeline.store.sql_files import ask

_CORE = {"terraform": "hashicorp/terraform", "opentofu": "opentofu/opentofu"}
# github.com/hashicorp/terraform-provider-google/v4/google/services/compute
_PACKAGE = re.compile(r"github\.com/(?P<repository>[\w.-]+/[\w.-]+)(?:/v\d+)?(?P<folder>/[\w./-]*)?$")
# /go/pkg/mod/github.com/!azure/go-autorest/v2@v2.11.0/autorest/client.go, where `!a` stands for `A`
_MODULE_FILE = re.compile(
    r"github\.com/(?P<repository>[\w.!-]+/[\w.!-]+)(?P<major>/v\d+)?@(?P<version>v[\w.-]+)(?:\+incompatible)?"
    r"/(?P<path>[\w./-]+)$"
)
# v0.0.0-20230419183212-5d1c2a9f7b3e is Go's name for a commit that has no tag.
_COMMIT = re.compile(r"\d{14}-([0-9a-f]{12})$")
# 1.5.7 and 1.6.0-rc1 have a tag. 1.6.0-dev has none.
_RELEASE = re.compile(r"\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)[\d.-]*)?")


class RepositoryMention(TypedDict):
    source_id: str
    name: str
    run_ids: list[str]


class Repositories:
    """Finds the GitHub repository of a program, from the addresses and stack traces in the report."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def repository(self, program: str | None, run_id: str) -> str | None:
        """As `owner/name`. If the signature rules say that it has moved, its name today."""
        if program is None or program in _CORE:
            return _CORE.get(program or "")
        # The rules give None for a repository that they do not list, and "" for one whose new place they cannot tell.
        moved = ((name, self._scope.rules.moves.of_whole(name)) for name in self._mentioned_names(program, run_id))
        return next((today or name for name, today in moved if today != ""), None)

    def tracker(self, program: str | None, run_id: str) -> str | None:
        name = self.repository(program, run_id)
        return name and (self._scope.rules.trackers.of_whole(name) or f"https://github.com/{name}/issues")

    def _mentioned_names(self, program: str, run_id: str) -> Iterator[str]:
        """First those that the run itself mentions, and then those anywhere in its file."""
        mentions = self._mentions.get((self._scope.runs[run_id]["source_id"], program), {})
        yield from (name for name, run_ids in mentions.items() if run_id in run_ids)
        yield from mentions

    @cached_property
    def _mentions(self) -> dict[tuple[str, str], dict[str, set[str]]]:
        """By source and program: each repository of that name, the surest first, with the runs that mention it."""
        mentions: dict[tuple[str, str], dict[str, set[str]]] = {}
        for row in ask(self._scope.db, "triage/plugin_repositories", RepositoryMention, runs=self._scope.run_ids):
            program = row["name"].partition("/")[2]
            mentions.setdefault((row["source_id"], program), {})[row["name"]] = set(row["run_ids"])
        return mentions


def source_url(
    package: str, file: str, line: int | None, versions: Mapping[str, str | None], own_repository: str | None
) -> str | None:
    """The line of a stack frame on GitHub. `versions` has the release of each program, by its name."""
    if module := _MODULE_FILE.search(file):
        name = re.sub(r"!(\w)", lambda letter: letter[1].upper(), module["repository"])
        # The `/v2` of a module is a branch or a folder, and the path does not say which. HashiCorp and providers use
        # branches. For others a link might be wrong.
        if module["major"] and not re.match(r"hashicorp/|.*/terraform-provider-", name):
            return None
        commit = _COMMIT.search(module["version"])
        return f"https://github.com/{name}/blob/{commit[1] if commit else module['version']}/{module['path']}#L{line}"
    if not (found := _PACKAGE.match(package)) or "/vendor/" in file or "@" in file:
        return None
    name, folder = found["repository"], found["folder"] or ""
    program = name.partition("/")[2]
    version = versions.get(program) or ""
    directory, _, base = file.rpartition("/")
    # Go names an inlined closure after its caller's package. Its file is then not in that package's folder.
    if not (_RELEASE.fullmatch(version) and directory.endswith(folder) and re.fullmatch(r"[\w.-]+", base)):
        return None
    if own_repository and own_repository.partition("/")[2] == program:
        name = own_repository  # A fork, or a repository that moved, may keep the old import path.
    return f"https://github.com/{name}/blob/v{version}{folder}/{base}#L{line}"
