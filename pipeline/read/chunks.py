"""Bounds a chunk of text by its lines as well as its bytes.

Parsing takes memory for each line, however short: 20 MB of blank lines are a hundred times as many lines as 20 MB of
a TRACE log. So a line counts as at least `_LEAST_LINE_BYTES`, which is less than real logs have on average.
"""

from collections.abc import Iterable, Iterator

_LEAST_LINE_BYTES = 50
_SAMPLE_STEP = 251  # A prime, so that short lines of one length do not fall in step with it.
_FEWEST_LINES = 1000  # However small the chunks are set to be.


def size_in_chunk(block: bytes) -> int:
    """How much of a chunk the block fills."""
    return max(len(block), _LEAST_LINE_BYTES * _estimated_lines(block))


def bounded_by_lines(blocks: Iterable[bytes], chunk_bytes: int) -> Iterator[bytes]:
    """The same text, with each block that has too many lines for a chunk cut into several."""
    most_lines = max(chunk_bytes // _LEAST_LINE_BYTES, _FEWEST_LINES)
    for block in blocks:
        waiting = [block]
        del block  # So that the parser can free it.
        while waiting:
            if len(waiting[-1]) > most_lines and _estimated_lines(waiting[-1]) > most_lines:
                waiting += reversed(_halves(waiting.pop()))
            else:
                yield waiting.pop()


def _estimated_lines(block: bytes) -> int:
    """Counting every line end would take 2% of an ingest, so only every so many bytes are looked at."""
    return block[_SAMPLE_STEP::_SAMPLE_STEP].count(b"\n") * _SAMPLE_STEP


def _halves(block: bytes) -> tuple[bytes, bytes]:
    """Cut at the last line end before the middle, or else at the first one."""
    cut = block.rfind(b"\n", 0, len(block) // 2) + 1 or block.find(b"\n") + 1
    return block[:cut], block[cut:]
