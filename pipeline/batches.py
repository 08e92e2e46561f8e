"""The unit of work that a worker gets, here or on a cluster: some inputs in, Parquet parts out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pipeline.errors import EtlError
from pipeline.loading import Loaded, Loader, Outcome
from pipeline.parse.secrets import mask_line
from pipeline.parse.signature import Rules
from pipeline.read.containers import contents_of
from pipeline.read.content import Content, Location, id_of_path
from pipeline.read.inputs import Input
from pipeline.read.limits import Limits
from pipeline.store.parts import PartError
from pipeline.versions import PARSER_VERSION

T = TypeVar("T")

_PACKED = (".gz", ".tgz", ".zst", ".xz", ".txz", ".bz2", ".zip")
_PACKING_RATIO = 25
_FILE_COST = 2000  # In bytes of text that take as long.


@dataclass(frozen=True)
class Setup:
    rules: str
    limits: Limits
    chunk_bytes: int
    folder: Path | None  # Where to write parts. None hands them back as bytes.
    keeps_lines: bool = True
    parser_version: int = PARSER_VERSION

    def loader(self, on_read: Callable[[int], None] | None = None) -> Loader:
        if self.parser_version != PARSER_VERSION:
            raise EtlError("A worker runs another release of etl. Install the same one everywhere.")
        return Loader(Rules(self.rules), self.chunk_bytes, self.folder, self.keeps_lines, on_read)


@dataclass(frozen=True)
class Sighting:
    """A source, found at a location."""

    input: Input
    location: Location
    source_id: str
    size: int | None = None
    grew_from: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    sightings: list[Sighting]
    loaded: Loaded
    piece_of: Input | None = None  # Set if it covers only a piece of one file.
    piece_bytes: int = 0


@dataclass(frozen=True)
class Batch:
    inputs: Sequence[Input]
    setup: Setup
    known: frozenset[str]  # Sources that need no parsing.
    earlier: Mapping[str, Mapping[str, int]]  # By location: the sources stored from there, with their sizes.

    @property
    def needs_this_process(self) -> bool:
        return any(item.is_pipe for item in self.inputs)

    def __call__(self, on_read: Callable[[int], None] | None = None) -> Result:
        loader = self.setup.loader(on_read)
        result = Result([], Loaded())
        for item in self.inputs:
            count = len(result.sightings)
            for found in contents_of(item, self.setup.limits):
                if isinstance(found, Content):
                    try:
                        result.sightings.append(self._load(item, found, loader))
                    except PartError:
                        raise
                    except OSError as error:
                        _reject(result, item, found.location, Outcome("failed", error.strerror or str(error)))
                else:
                    _reject(result, item, found.location, Outcome("failed", found.reason))
            if len(result.sightings) == count:
                _reject(result, item, Location(item.label), Outcome("skipped", "it holds no files"))
        loaded = loader.finish()
        return Result(result.sightings, Loaded(loaded.outcomes | result.loaded.outcomes, loaded.parts))

    def halves(self) -> list["Batch"]:
        return [replace(self, inputs=half) for half in halved(self.inputs)]

    def lost(self) -> Result:
        """The result for an input that kills the workers that read it."""
        result = Result([], Loaded())
        for item in self.inputs:
            reason = "every worker that read it died, perhaps out of memory"
            _reject(result, item, Location(item.label), Outcome("failed", reason))
        return result

    def _load(self, item: Input, content: Content, loader: Loader) -> Sighting:
        location = _masked(content.location)
        earlier = self.earlier.get(location.path, {})
        ids = content.identify(list(earlier.values()))
        source_id = ids[content.size]
        if source_id not in self.known:
            loader.add(source_id, content.blocks(self.setup.chunk_bytes, self.setup.limits))
        return Sighting(item, location, source_id, content.size, grown_from(earlier, ids, content.size))


def grown_from(earlier: Mapping[str, int], ids: Mapping[int, str], size: int) -> tuple[str, ...]:
    """The earlier sources that content of this size starts with. `ids` has the ids of its prefixes, by size."""
    return tuple(old for old, old_size in earlier.items() if old_size < size and ids[old_size] == old)


def _masked(location: Location) -> Location:
    return replace(location, title=mask_line(location.title)) if location.title else location


def _reject(result: Result, item: Input, location: Location, outcome: Outcome) -> None:
    source_id = id_of_path(location.path)
    result.sightings.append(Sighting(item, location, source_id))
    result.loaded.outcomes[source_id] = outcome


def weight(item: Input) -> int:
    return item.size * (_PACKING_RATIO if item.path.endswith(_PACKED) else 1) + _FILE_COST


def halved(items: Sequence[T]) -> list[Sequence[T]]:
    """Two halves, or none of a single item."""
    middle = len(items) // 2
    return [items[:middle], items[middle:]] if middle else []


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
