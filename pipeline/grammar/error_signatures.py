"""Gives an error its signature: a text that is the same whenever the same fault strikes a resource of one type.

  creating IAM Role (ci): api error AccessDenied: User is not authorized to perform: iam:CreateRole

Names and ids such as `(ci)` differ from one report to the next, so they are replaced by `…`. The resource type and the
cause are added, each after a `|`. The patterns are the `[errors]` table of signature_rules.toml.
"""

import re
from collections.abc import Mapping
from typing import Any

from pipeline.grammar.caching import remembered
from pipeline.grammar.causes import read_cause
from pipeline.grammar.diagnostics import Message
from pipeline.grammar.rewrites import Rewrites, any_of

_CHARS_READ = 1000  # What follows is usually a dump of values, and a user's own patterns may be slow on it.
_REASON_CHARS = 100


class ErrorRules:
    def __init__(self, rules: Mapping[str, Any]) -> None:
        self._masked = remembered(Rewrites(rules["rewrites"]).applied)
        self._particulars = [re.compile(pattern) for pattern in rules["particulars"]]
        self._particular_rewrites = Rewrites(rules["particular_rewrites"])
        self._provider_bug, self._core = any_of(rules["provider_bug"]), any_of(rules["core"])
        self._generic = any_of(rules["generic"])

    def sign(self, summary: str, detail: str | None, resource_type: str | None) -> str:
        """The summary without its names and ids, then the resource type, then whatever it does not say of the cause."""
        label = self._label(summary)
        cause = read_cause(summary, detail)
        particular = self._particular(summary, detail) or cause.api.code
        named = [part for part in (resource_type, particular) if part and part not in re.split("[ :]", label)]
        if not particular and cause.api.status:
            named.append(str(cause.api.status))
        # One API code, such as AccessDenied or ValidationException, has many causes, so the reason is added too. It is
        # not needed if a `particulars` pattern found the cause, or if the summary already shows it.
        reason = self._masked(cause.api.denied_action or cause.reason)[:_REASON_CHARS].strip(" :.,…")
        reason = reason if any(map(str.isalpha, reason)) else ""
        is_cause_shown = particular not in (None, cause.api.code) or reason[: _REASON_CHARS // 2] in label
        return " | ".join([label, *named] if is_cause_shown else [label, *named, reason])

    def is_generic(self, summary: str, detail: str | None) -> bool:
        """Whether the error names no cause, as `exit status 1` does. Two such errors may have nothing in common."""
        cause = read_cause(summary, detail)
        has_words = any(map(str.isalpha, self._masked(cause.reason))) or self._particular(summary, detail)
        return not cause.api.code and bool(self._generic(cause.reason) or not has_words)

    def _label(self, summary: str) -> str:
        return self._masked(summary[:_CHARS_READ]).strip(" :.,") or "error with no text"

    def _particular(self, summary: str, detail: str | None) -> str | None:
        """What tells errors with one summary apart, such as the attribute that a provider changed."""
        text = _on_one_line(f"{summary[:_CHARS_READ]} {(detail or '')[:_CHARS_READ]}")
        found = next(filter(None, (pattern.search(text) for pattern in self._particulars)), None)
        return found and self._particular_rewrites.applied(found[found.lastindex or 0])

    def sign_warning(self, warning: Message, resource_type: str | None) -> str:
        """Providers give every deprecation the same summary, so a warning's signature has the argument's name too."""
        attribute = self._particular(warning.summary, warning.detail) or (resource_type and warning.attribute)
        return " | ".join(filter(None, (self._label(warning.summary), resource_type, attribute)))

    def is_provider_bug(self, summary: str, detail: str | None) -> bool:
        """Whether the error says "This is a bug in the provider", or the like.

        Those words come after any dump of values, so the end of the detail is read as well as its start.
        """
        text = detail or ""
        return any(
            self._provider_bug(_on_one_line(part)) for part in (summary, text[:_CHARS_READ], text[-_CHARS_READ:])
        )

    def is_from_core(self, summary: str) -> bool:
        return bool(self._core(summary))


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
