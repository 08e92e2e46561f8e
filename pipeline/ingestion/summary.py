"""The counts that an ingest reports. `pipeline.ingest` returns them, so the fields are public."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class Summary:
    stored: int = 0
    known: int = 0  # Contents that the store already had.
    replaced: int = 0  # Earlier states of grown files and of issues.
    skipped: list[tuple[str, str]] = field(default_factory=list)  # Path and reason.
    failed: list[tuple[str, str]] = field(default_factory=list)
    issues_without_logs: int = 0
    runs: int = 0
    crashes: int = 0  # Runs in which core or a plugin died.
    masked: int = 0
    problems: int = 0
    issues: int = 0  # Read from trackers and exports, with or without a log.
    links: dict[str, int] = field(default_factory=dict)  # The links that were tried, by their `linked_logs.status`.

    def count(self, path: str, status: str, reason: str | None, found: Mapping[str, int]) -> None:
        """Adds a source that was just parsed."""
        if status == "ingested":
            self.stored += 1
            for name in ("runs", "crashes", "masked", "problems"):
                setattr(self, name, getattr(self, name) + found[name])
        else:
            (self.skipped if status == "skipped" else self.failed).append((path, reason or ""))
