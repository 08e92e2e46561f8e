"""Picks what to search for from a line of a trace that a user has pasted.

    2024-03-01T10:00:00Z [DEBUG] provider.NAME: example.com/acme.(*Client).Read(0xc000124000, {0x1a2b, 0x3})

The prefix and the arguments differ in every crash, and are not stored with a frame. Nor is a path above `vendor/`.
"""

import re

_FUNCTION = re.compile(r"(?<![\w./%@~*()\[\]-])[\w/%@~-]+\.[\w./%@~*()\[\]-]+?(?=\((?:0x|[{_)]|\.\.\.))")
_PLACE = re.compile(r"\b[\w.-]+\.go:\d+")
_AROUND_A_MESSAGE = re.compile(r"^.*?\b(?:panic|fatal error): |\[(?:signal|recovered)[^\]]*\]?|\bgoroutine \d+ \[.*")


def words_to_find(search: str) -> str:
    """The functions and places of any frames, else a panic's message, else the search as it is."""
    functions = [function.rpartition("/vendor/")[2] for function in _FUNCTION.findall(search)]
    return " ".join([*functions, *_PLACE.findall(search)]) or _AROUND_A_MESSAGE.sub(" ", search).strip() or search
