"""Names an error, so that one fault has one name whatever resource of its type it struck."""

import re
from collections.abc import Mapping
from typing import Any

from pipeline.grammar.caching import remembered
from pipeline.grammar.causes import read_cause
from pipeline.grammar.diagnostics import Message
from pipeline.grammar.rewrites import Rewrites, any_of

_CHARS_READ = 1000  # The rest is a dump of values, and the patterns are the user's to edit.
_REASON_CHARS = 100


class ErrorRules:
    def __init__(self, rules: Mapping[str, Any]) -> None:
        self._masked = remembered(Rewrites(rules["rewrites"]).applied)
        self._particulars = [re.compile(pattern) for pattern in rules["particulars"]]
        self._particular_rewrites = Rewrites(rules["particular_rewrites"])
        self._provider_bug, self._core = any_of(rules["provider_bug"]), any_of(rules["core"])
        self._generic = any_of(rules["generic"])

    def sign(self, summary: str, detail: str | None, resource_type: str | None) -> str:
        """The masked summary, the resource type, and whatever the summary leaves out of the cause."""
        label = self._label(summary)
        cause = read_cause(summary, detail)
        particular = self._particular(summary, detail) or cause.api.code
        named = [part for part in (resource_type, particular) if part and part not in re.split("[ :]", label)]
        if not particular and cause.api.status:
            named.append(str(cause.api.status))
        # One code, such as AccessDenied or ValidationException, stands for many causes. An attribute does not.
        reason = self._masked(cause.api.denied_action or cause.reason)[:_REASON_CHARS].strip(" :.,…")
        reason = reason if any(map(str.isalpha, reason)) else ""
        is_told = particular not in (None, cause.api.code) or reason[: _REASON_CHARS // 2] in label
        return " | ".join([label, *named] if is_told else [label, *named, reason])

    def is_generic(self, summary: str, detail: str | None) -> bool:
        """Whether it names no cause, so that two errors with its signature may have nothing in common."""
        cause = read_cause(summary, detail)
        has_words = any(map(str.isalpha, self._masked(cause.reason))) or self._particular(summary, detail)
        return not cause.api.code and bool(self._generic(cause.reason) or not has_words)

    def _label(self, summary: str) -> str:
        return self._masked(summary[:_CHARS_READ]).strip(" :.,") or "error with no text"

    def _particular(self, summary: str, detail: str | None) -> str | None:
        text = _on_one_line(f"{summary[:_CHARS_READ]} {(detail or '')[:_CHARS_READ]}")
        found = next(filter(None, (pattern.search(text) for pattern in self._particulars)), None)
        return found and self._particular_rewrites.applied(found[found.lastindex or 0])

    def sign_warning(self, warning: Message, resource_type: str | None) -> str:
        """Providers give every deprecation one summary, so the argument of the resource tells them apart."""
        attribute = self._particular(warning.summary, warning.detail) or (resource_type and warning.attribute)
        return " | ".join(filter(None, (self._label(warning.summary), resource_type, attribute)))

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
