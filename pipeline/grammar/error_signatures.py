"""Names an error, so that one fault has one name whatever resource of its type it struck."""

import re
from collections.abc import Mapping
from typing import Any

from pipeline.grammar.caching import remembered
from pipeline.grammar.diagnostics import Message
from pipeline.grammar.rewrites import Rewrites, any_of

_CHARS_READ = 1000  # The rest is a dump of values, and the patterns are the user's to edit.


class ErrorRules:
    def __init__(self, rules: Mapping[str, Any]) -> None:
        self._masked = remembered(Rewrites(rules["rewrites"]).applied)
        self._particulars = [re.compile(pattern) for pattern in rules["particulars"]]
        self._particular_rewrites = Rewrites(rules["particular_rewrites"])
        self._provider_bug, self._core = any_of(rules["provider_bug"]), any_of(rules["core"])

    def sign(self, summary: str, detail: str | None, resource_type: str | None) -> str:
        label = self._masked(summary[:_CHARS_READ]).strip(" :.,") or "error with no text"
        text = _on_one_line(f"{summary[:_CHARS_READ]} {(detail or '')[:_CHARS_READ]}")
        found = next(filter(None, (pattern.search(text) for pattern in self._particulars)), None)
        particular = found and self._particular_rewrites.applied(found[found.lastindex or 0])
        parts = [part for part in (resource_type, particular) if part and part not in label.replace(":", " ").split()]
        return " | ".join([label, *parts])

    def sign_warning(self, warning: Message, resource_type: str | None) -> str:
        """Providers give every deprecation one summary, so the argument of the resource tells them apart."""
        signature = self.sign(warning.summary, warning.detail, resource_type)
        is_told = not (resource_type and warning.attribute) or signature.endswith(f"| {warning.attribute}")
        return signature if is_told else f"{signature} | {warning.attribute}"

    def is_provider_bug(self, summary: str, detail: str | None) -> bool:
        """Whether the error itself says so. It does that last, after any dump."""
        text = detail or ""
        return any(
            self._provider_bug(_on_one_line(part)) for part in (summary, text[:_CHARS_READ], text[-_CHARS_READ:])
        )

    def is_from_core(self, summary: str) -> bool:
        return bool(self._core(summary))


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
