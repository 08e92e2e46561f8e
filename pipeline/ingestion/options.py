"""The settings of one ingest or rebuild."""

import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pipeline.errors import EtlError
from pipeline.read.limits import Limits


@dataclass(frozen=True)
class Options:
    jobs: int | None = None
    cluster: str | None = None
    limits: Limits = field(default_factory=Limits)
    notify: Callable[[str], None] = logging.getLogger("pipeline").warning
    on_progress: Callable[[int, int], None] = lambda done, total: None  # In bytes.
    labels: Mapping[str, str] = field(default_factory=dict)  # For every source that is stored or already known.
    lock_wait_s: float = math.inf  # For another writer to finish.
    on_count: Callable[[str, int, int | None], None] = lambda work, done, total: None  # Progress in issues or links.

    def __post_init__(self) -> None:
        for key, value in self.labels.items():
            is_text = isinstance(key, str) and isinstance(value, str) and (key + value).isprintable()
            if not is_text or not key.strip() or "=" in key:
                raise EtlError(f"A label is a key with no `=` and a value, both printable text: not {key!r}={value!r}.")
