"""Where a program takes reports, and where its source lines are. None where that cannot be derived."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from pipeline.analysis.triage.scope import IN_RUNS, Scope, grouped
from pipeline.store.querying import Record

_CORE = {"terraform": "hashicorp/terraform", "opentofu": "opentofu/opentofu"}
# The public registries publish the provider `owner/name` from the repository `owner/terraform-provider-name`.
_ADDRESS = r"registry\.(?:terraform\.io|opentofu\.org)/(\w[\w-]*/[\w-]+)"
_PLUGIN_REPOSITORY = r"github\.com/([\w.-]+/terraform-provi[a-z]+-[\w-]+)"
_PACKAGE = re.compile(r"github\.com/([\w.-]+/[\w.-]+)(?:/v\d+)?(/[\w./-]*)?$")
_MODULE_FILE = re.compile(r"github\.com/([\w.!-]+/[\w.!-]+)(/v\d+)?@(v[\w.-]+)(?:\+incompatible)?/([\w./-]+)$")
_COMMIT = re.compile(r"\d{14}-([0-9a-f]{12})$")
_RELEASE = re.compile(r"\d+\.\d+\.\d+(?:-(?:alpha|beta|rc)[\d.-]*)?")


class Homes:
    """Finds a program's repository in whatever the report shows of it."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def repository(self, program: str | None, run_id: str) -> str | None:
        """`owner/name` on GitHub, as it is today."""
        if program is None or program in _CORE:
            return _CORE.get(program or "")
        moved = ((name, self._scope.rules.moves.of_whole(name)) for name in self._named(program, run_id))
        return next((today or name for name, today in moved if today != ""), None)

    def tracker(self, program: str | None, run_id: str) -> str | None:
        name = self.repository(program, run_id)
        return name and (self._scope.rules.trackers.of_whole(name) or f"https://github.com/{name}/issues")

    def _named(self, program: str, run_id: str) -> Iterator[str]:
        mentions = self._mentions[self._scope.runs[run_id]["source_id"], program]
        yield from (mention["name"] for mention in mentions if run_id in mention["run_ids"])
        yield from (mention["name"] for mention in mentions)

    @cached_property
    def _mentions(self) -> Mapping[tuple[str, str], list[Record]]:
        """By source and program, the surest first. A build path may be that of someone's fork."""
        rows = self._scope.select(
            f"""with own as (select source_id from runs where {IN_RUNS}),
            addresses as (
                select source_id, run_id, 1 as rank, address as text from plugins
                union all select source_id, run_id, 2, concat_ws(' ', address, summary, detail) from errors
            ),
            paths as (
                select source_id, panic_id, 3 as rank, concat_ws(' ', stack, created_by) as text from goroutines
                union all select source_id, panic_id, 4, file from frames
            ),
            names as (
                select source_id, run_id, rank,
                    replace(unnest(regexp_extract_all(text, $address, 1)), '/', '/terraform-provider-') as name
                from addresses semi join own using (source_id)
                union all
                select source_id, run_id, rank, unnest(regexp_extract_all(text, $repository, 1))
                from paths semi join own using (source_id) join panics using (source_id, panic_id)
            )
            select (source_id, split_part(name, '/', 2)) as key, name, list(distinct run_id) as run_ids
            from names group by source_id, name order by min(rank), name""",
            address=_ADDRESS,
            repository=_PLUGIN_REPOSITORY,
        )
        return grouped((row | {"run_ids": set(row["run_ids"])} for row in rows), "key")


def source_url(frame: Record, versions: Mapping[str, str | None], home: str | None) -> str | None:
    """`versions` has the release that each repository was built at, by its name without the owner."""
    file, package = frame["file"] or "", _PACKAGE.match(frame["package"] or "")
    if module := _MODULE_FILE.search(file):
        name = re.sub(r"!(\w)", lambda letter: letter[1].upper(), module[1])
        # A major version is a branch or a folder, and no path says which. HashiCorp and providers use branches.
        if module[2] and not re.match(r"hashicorp/|.*/terraform-provider-", name):
            return None
        commit = _COMMIT.search(module[3])
        return f"https://github.com/{name}/blob/{commit[1] if commit else module[3]}/{module[4]}#L{frame['line']}"
    if package is None or "/vendor/" in file or "@" in file:
        return None
    name, folder = package[1], package[2] or ""
    version = versions.get(name.partition("/")[2]) or ""
    directory, _, base = file.rpartition("/")
    # An inlined closure is named after its caller's package, and its file is elsewhere.
    if not (_RELEASE.fullmatch(version) and directory.endswith(folder) and re.fullmatch(r"[\w.-]+", base)):
        return None
    owned = home if home and home.partition("/")[2] == name.partition("/")[2] else name
    return f"https://github.com/{owned}/blob/v{version}{folder}/{base}#L{frame['line']}"
