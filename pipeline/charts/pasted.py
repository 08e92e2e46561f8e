"""Picks what to search for from a line of a trace that a user has pasted.

    2024-03-01T10:00:00Z [DEBUG] provider.NAME: example.com/acme.(*Client).Read(0xc000124000, {0x1a2b, 0x3})

From that line, the search is for `example.com/acme.(*Client).Read`. The log prefix and the arguments differ in every
crash, so the store does not keep them with a frame. It also drops the part of a package path up to `vendor/`.
"""

import re

_FUNCTION = re.compile(r"(?<![\w./%@~*()\[\]-])[\w/%@~-]+\.[\w./%@~*()\[\]-]+?(?=\((?:0x|[{_)]|\.\.\.))")
_PLACE = re.compile(r"\b[\w.-]+\.go:\d+")
_AROUND_A_MESSAGE = re.compile(r"^.*?\b(?:panic|fatal error): |\[(?:signal|recovered)[^\]]*\]?|\bgoroutine \d+ \[.*")


def words_to_find(search: str) -> str:
    """The function names and `file.go:12` positions in the text.

    If it has none, the result is the text without what Go prints around a message, such as `panic: ` and `[recovered]`.
    """
    functions = [function.rpartition("/vendor/")[2] for function in _FUNCTION.findall(search)]
    return " ".join([*functions, *_PLACE.findall(search)]) or _AROUND_A_MESSAGE.sub(" ", search).strip() or search
