"""The two kinds of list in the rules file: patterns of which any may match, and rewrites."""

import re
from collections.abc import Callable, Sequence

from pipeline.grammar.caching import remembered


def any_of(patterns: Sequence[str]) -> Callable[[str], re.Match[str] | None]:
    """A function that searches a text for any of the patterns. With no patterns it finds nothing."""
    searches = [re.compile(pattern).search for pattern in patterns]
    return remembered(lambda text: next(filter(None, (search(text) for search in searches)), None))


class Rewrites:
    """A list of `[pattern, replacement]` entries. After a match of `[pattern, replacement, "stop"]`, no more apply."""

    def __init__(self, entries: Sequence[Sequence[str]]) -> None:
        self._entries = [(re.compile(pattern), text, "stop" in flags) for pattern, text, *flags in entries]
        for pattern, text, _ in self._entries:
            pattern.sub(text, "")  # Fails now, and not during an ingest, if the replacement uses a missing group.

    def applied(self, line: str) -> str:
        """The line after each rewrite in turn."""
        for pattern, text, stops in self._entries:
            line, count = pattern.subn(text, line)
            if count and stops:
                break
        return line

    def of_whole(self, line: str) -> str | None:
        """The replacement of the first pattern that matches all of the line."""
        return next(
            (found.expand(text) for pattern, text, _ in self._entries if (found := pattern.fullmatch(line))), None
        )
