"""A cache for functions that parse a name, since the same functions, plugins and vertices recur in every run."""

from functools import lru_cache

remembered = lru_cache(maxsize=16_384)
