"""Scores how alike two crashes are.

One bug can have two signatures: a reporter cut the trace or left out the message, or a function was renamed. Three
quarters of the score come from the top frames, and a quarter from the message. With no message, the frames decide.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pipeline.grammar.signatures import NO_MESSAGE

THRESHOLD = 0.7
_OWN_WEIGHT = 3  # Library frames are shared by unrelated bugs.
_DECAY = 0.8  # Each frame weighs this much of the one above it.
_BELOW_OWN = 3  # How many callers of the program's own first frame are compared.
# flattenHTTPRules has the words flatten, HTTP and Rules.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


class _FingerprintEntry(NamedTuple):
    is_own: bool
    function: str
    file: str
    words: frozenset[str]


class Likeness(NamedTuple):
    score: float
    reason: str


@lru_cache(4096)
def _read_entry(entry: str) -> _FingerprintEntry:
    """An entry reads `*flattenRules firewall.go`, where the star marks the program's own code."""
    function, _, file = entry.removeprefix("*").partition(" ")
    return _FingerprintEntry(
        entry.startswith("*"), function, file, frozenset(word.lower() for word in _WORD.findall(function))
    )


def _frame_score(one: _FingerprintEntry, other: _FingerprintEntry) -> float:
    # `flattenRules` equals `provider.flattenRules`. The program's own frames lose their package, but in a trace that
    # was cut above the file's line, a frame may not be recognised as the program's own.
    if one.function.endswith(f".{other.function}") or f".{other.function}".endswith(f".{one.function}"):
        return 1.0
    if not (one.is_own and other.is_own):
        return 0.0
    # Perhaps renamed: in the same file, or with much the same words, as flattenRules and flattenFirewallRules.
    shared_words = len(one.words & other.words) / max(len(one.words | other.words), 1)
    return max(0.75 * (one.file == other.file != ""), 0.8 * shared_words)


def likeness(stack: Sequence[str], message: str, other_stack: Sequence[str], other_message: str) -> Likeness:
    """From 0 to 1, given each crash's `fingerprint` and `message_class`."""
    shorter, longer = sorted(([_read_entry(entry) for entry in one] for one in (stack, other_stack)), key=len)
    has_messages = NO_MESSAGE not in (message, other_message)
    is_same_message = has_messages and message == other_message
    if not shorter:
        return Likeness(THRESHOLD * is_same_message, "same message, and no frames to compare")

    own = next((depth for depth, frame in enumerate(shorter) if frame.is_own), None)
    total = weights = 0.0
    for depth, frame in enumerate(shorter if own is None else shorter[: own + 1 + _BELOW_OWN]):
        weight = _DECAY**depth * (_OWN_WEIGHT if frame.is_own or longer[depth].is_own else 1)
        # Inlining, or a new helper, shifts the frames by one.
        nearby = range(max(depth - 1, 0), min(depth + 2, len(longer)))
        total += weight * max(_frame_score(frame, longer[at]) * (1 if at == depth else 0.9) for at in nearby)
        weights += weight
    frames = total / weights

    is_cut = own is None and len(shorter) < len(longer)
    score = (0.75 * frames + 0.25 * is_same_message if has_messages else 0.95 * frames) * (0.9 if is_cut else 1)
    stacks = "same frames as far as the shorter trace goes" if is_cut else "same top frames"
    messages = "same message" if is_same_message else "another message" if has_messages else "no message to compare"
    return Likeness(round(min(score, 0.99), 2), f"{stacks if frames > 0.999 else 'similar frames'}, {messages}")
