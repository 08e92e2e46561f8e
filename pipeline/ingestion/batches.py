"""The unit of work that a worker gets, here or on a cluster: some inputs in, Parquet parts out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from pipeline.errors import EtlError
from pipeline.grammar.signatures import Rules
from pipeline.ingestion.free_text import masked
from pipeline.ingestion.growth import Earlier, grown_from
from pipeline.ingestion.parser import ParsedSources, Parser, SourceStatus, halved
from pipeline.ingestion.stated_versions import links_with_versions
from pipeline.read.containers import contents_of, reason_of
from pipeline.read.content import Content, Location, Unreadable, id_of_path
from pipeline.read.inputs import Input
from pipeline.read.issues import Issue
from pipeline.read.limits import Limits
from pipeline.read.tracker import NO_ISSUES
from pipeline.settings import PARSER_VERSION, chunk_bytes
from pipeline.store.parts import PartError

T = TypeVar("T")

_PACKED = (".gz", ".tgz", ".zst", ".xz", ".txz", ".bz2", ".zip")
_PACKING_RATIO = 25  # About how much a packed log grows when it is unpacked.
_FILE_COST = 2000  # Opening a file takes about as long as parsing this many bytes.


@dataclass(frozen=True)
class Setup:
    """What a worker needs in order to parse as the coordinator would.

    It must keep its name and module: a worker of an older release has to unpickle it in order to refuse the work.
    """

    rules: str
    folder: Path | None  # Where to write parts. None hands them back as bytes.
    limits: Limits = field(default_factory=Limits)
    chunk_bytes: int = field(default_factory=chunk_bytes)
    keeps_lines: bool = True
    parser_version: int = PARSER_VERSION

    def parser(self, on_read: Callable[[int], None] | None = None) -> Parser:
        if self.parser_version != PARSER_VERSION:
            raise EtlError("A worker runs another release of etl. Install the same one everywhere.")
        return Parser(Rules(self.rules), self.chunk_bytes, self.folder, self.keeps_lines, on_read)


@dataclass(frozen=True)
class Find:
    """A source, found at a location."""

    input: Input
    location: Location
    source_id: str
    size: int | None = None
    grew_from: tuple[Earlier, ...] = ()
    issue: Issue | None = None


@dataclass(frozen=True)
class BatchReport:
    finds: list[Find]
    parsed: ParsedSources
    input_bytes: int = 0
    piece_of: Input | None = None  # Set if it covers only a piece of one file.

    def reject(self, item: Input, location: Location, status: SourceStatus) -> None:
        source_id = id_of_path(location.path)
        self.finds.append(Find(item, location, source_id))
        self.parsed.statuses[source_id] = status


@dataclass(frozen=True)
class Batch:
    """A `pools.Task`: calling it reads and parses its inputs."""

    inputs: Sequence[Input]
    setup: Setup
    known: frozenset[str] = frozenset()  # Sources that need no parsing.
    # By location: the sources that what is there may have grown from.
    earlier: Mapping[str, list[Earlier]] = field(default_factory=dict)

    @property
    def needs_this_process(self) -> bool:
        return any(item.is_pipe for item in self.inputs)

    def __call__(self, on_read: Callable[[int], None] | None = None) -> BatchReport:
        parser, report = self.setup.parser(on_read), self._empty_report()
        for item in self.inputs:
            count = len(report.finds)
            for content in contents_of(item, self.setup.limits):
                if isinstance(content, Unreadable):
                    status = SourceStatus("skipped" if content.reason == NO_ISSUES else "failed", content.reason)
                    report.reject(item, content.location, status)
                    continue
                try:
                    report.finds.append(self._parse(item, content, parser))
                except PartError:
                    raise
                except (OSError, MemoryError) as error:
                    report.reject(item, content.location, SourceStatus("failed", reason_of(error)))
            if len(report.finds) == count and not item.share:
                report.reject(item, Location(item.label), SourceStatus("skipped", "it holds no files"))
        parsed = parser.finish()
        statuses = parsed.statuses | report.parsed.statuses
        return replace(report, finds=_with_issues_masked(report.finds), parsed=ParsedSources(statuses, parsed.parts))

    def halves(self) -> list["Batch"]:
        return [replace(self, inputs=half) for half in halved(self.inputs)]

    def lost(self) -> BatchReport:
        """The report on an input that kills the workers that read it."""
        report = self._empty_report()
        for item in self.inputs:
            reason = "every worker that read it died, perhaps out of memory"
            report.reject(item, Location(item.label), SourceStatus("failed", reason))
        return report

    def _empty_report(self) -> BatchReport:
        return BatchReport([], ParsedSources(), sum(item.size for item in self.inputs))

    def _parse(self, item: Input, content: Content, parser: Parser) -> Find:
        location, issue = content.location, content.issue
        if issue and issue.links:
            content.file.seek(0)
            issue = replace(issue, links=links_with_versions(issue, content.file.read().decode()))
        earlier = self.earlier.get(location.path, [])
        ids = content.identify([one.size for one in earlier])
        source_id = ids[content.size]
        if source_id not in self.known:
            parser.add(source_id, content.blocks(self.setup.chunk_bytes, self.setup.limits))
        return Find(item, location, source_id, content.size, grown_from(earlier, ids, content.size), issue)


def _with_issues_masked(finds: Sequence[Find]) -> list[Find]:
    masked_facts = iter(masked(find.issue.facts | {"url": find.issue.url} for find in finds if find.issue))

    def with_facts(find: Find, issue: Issue, facts: dict[str, Any]) -> Find:
        links = [link._replace(url=url) for link, url in zip(issue.links, facts.get("log_links", ()), strict=True)]
        location = replace(find.location, title=facts.get("title"))
        return replace(find, location=location, issue=replace(issue, facts=facts, links=links))

    return [with_facts(find, find.issue, next(masked_facts)) if find.issue else find for find in finds]


def weight(item: Input) -> int:
    """An estimate of the work that the input takes, in bytes of plain text."""
    if item.share:
        return item.share.unpacked_bytes
    return item.size * (_PACKING_RATIO if item.path.endswith(_PACKED) else 1) + _FILE_COST


def grouped(items: Sequence[T], size_of: Callable[[T], int], chunk_bytes: int, workers: int) -> list[list[T]]:
    """Groups of about a chunk's worth, the largest first, sized so that the workers finish together."""
    alone = [[item] for item in items if size_of(item) >= 0.75 * chunk_bytes]
    rest = [item for item in items if size_of(item) < 0.75 * chunk_bytes]
    total = sum(map(size_of, rest))
    count = 1 if total < chunk_bytes / 2 else max(round(total / chunk_bytes / workers), 1) * workers
    groups: list[list[T]] = [[] for _ in range(count)]
    offset = 0
    for item in rest:
        size = size_of(item)
        groups[(offset + size // 2) * count // (total + 1)].append(item)
        offset += size
    return sorted([*alone, *filter(None, groups)], key=lambda group: sum(map(size_of, group)), reverse=True)
