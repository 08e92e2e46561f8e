"""A snapshot's `manifest.json`: its versions, each table's columns, and each part's size and checksum."""

import hashlib
import json
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from pipeline.settings import FORMAT, PARSER_VERSION
from pipeline.store import views

CATALOG = "catalog.duckdb"
MANIFEST = "manifest.json"
RULES = "signature_rules.toml"


class Seal(NamedTuple):
    """A part's size and checksum when it was committed. A store of format 1 has neither."""

    size: int | None = None
    crc32: int | None = None

    @classmethod
    def of(cls, part: Path) -> Self:
        content = part.read_bytes()
        return cls(len(content), zlib.crc32(content))


@dataclass(frozen=True)
class Manifest:
    format: int  # The format on disk. `migrations.py` reads an older one into today's fields.
    snapshot: int
    parser_version: int  # Of the oldest parser that any stored rows come from.
    views: str  # What `catalog_digest` gave when the catalog was written.
    default_rules: str  # A digest of the signature rules that came with etl, to tell whether the user has their own.
    columns: dict[str, dict[str, str]]  # For each table, the names and types in its parts.
    parts: dict[str, dict[str, Seal]]  # For each table, by file name.

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        parts = {table: {name: Seal(*seal) for name, seal in seals.items()} for table, seals in stored["parts"].items()}
        return replace(cls(**stored), parts=parts)

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(asdict(self), separators=(",", ":")), "utf-8")

    @property
    def has_todays_catalog(self) -> bool:
        return self.format == FORMAT and self.views == catalog_digest()

    @property
    def is_outdated(self) -> bool:
        if self.parser_version != PARSER_VERSION:
            return self.parser_version < PARSER_VERSION
        return not self.has_todays_catalog


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def catalog_digest() -> str:
    """Changes whenever the catalog would. The parser's version stands in for the columns, to avoid importing polars."""
    return digest("".join([str(PARSER_VERSION), *sorted(view.sql for view in views.load())]))
